#!/usr/bin/env bash
# Builds a kind node image from Debian's packages and Go modules, with no registry.
# It needs root, a Debian host with debootstrap, and Podman or Docker.
set -euo pipefail
cd "$(dirname "$0")/.."

version=${KUBERNETES_VERSION:-v1.37.2}
image=localhost/rollcall/node:$version
# Offline, a target's images are built on this one.
debian=localhost/rollcall/debian:bookworm
path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
engine=${KIND_EXPERIMENTAL_PROVIDER:-$(docker ps >/dev/null 2>&1 && echo docker || echo podman)}
recipe=$(cat scripts/node-image.sh scripts/nodeimages/*.go scripts/coredns/* internal/host/image/image.go | sha256sum | cut -c1-16)

if [[ $("$engine" image inspect --format '{{index .Config.Labels "rollcall/recipe"}}' "$image" 2>/dev/null) == "$recipe" ]]; then
  echo "$image is up to date"
  exit
fi
for tool in "$engine" debootstrap; do
  command -v "$tool" >/dev/null || { echo "node-image needs $tool" >&2; exit 1; }
done
[[ $EUID == 0 ]] || { echo "node-image needs root, for debootstrap" >&2; exit 1; }

root=$(mktemp -d)
builder=rollcall-node-builder-$$
trap '"$engine" rm -f "$builder" >/dev/null 2>&1; "$engine" rmi "localhost/$builder" >/dev/null 2>&1; rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"

echo "Installing Debian's packages"
# shellcheck disable=SC2016 # apt expands the variable
mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)}
debootstrap --variant=minbase bookworm "$root" "$mirror" >/dev/null
# A mirror may be a snapshot, which apt accepts only with the host's settings on dates.
apt-config dump Acquire::Check-Valid-Until Acquire::Check-Date >"$root/etc/apt/apt.conf.d/dates"
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d" # no package starts a service
chroot "$root" apt-get clean
tar -C "$root" -c . | "$engine" import --change "ENV PATH=$path" - "$debian" >/dev/null
packages=(systemd systemd-sysv conntrack iptables nftables iproute2 ethtool kmod procps jq runc containerd containernetworking-plugins busybox-static)
chroot "$root" apt-get -qq update
DEBIAN_FRONTEND=noninteractive chroot "$root" apt-get -qq install --no-install-recommends "${packages[@]}" >/dev/null
rm -rf "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/* "$root"/usr/share/{doc,man,locale}

echo "Adding kind's files and Kubernetes $version"
kind=$(go mod download -json sigs.k8s.io/kind | sed -n 's/.*"Dir": "\(.*\)".*/\1/p')
cp -r --no-preserve=mode "$kind/images/base/files/." "$root"
chmod +x "$root"/usr/local/bin/* "$root"/kind/bin/*
mkdir -p "$root"/{images,kind/manifests,etc/cni/net.d,opt/cni,etc/kubernetes/manifests}
CGO_ENABLED=0 go build -C scripts/coredns -trimpath -buildvcs=false -gcflags=all=-dwarf=false -ldflags '-s -w' -o "$root/images/coredns" .
go run ./scripts/nodeimages "$version" "$root"
printf %s "$version" >"$root/kind/version"
ln -s /usr/bin/containerd "$root/usr/local/bin/containerd"
ln -s /usr/lib/cni "$root/opt/cni/bin"

# A host without CAP_SYS_RESOURCE can neither raise limits nor lower OOM scores.
chroot "$root" ctr oci spec | chroot "$root" jq 'del(.process.rlimits) | .hooks.createRuntime = [{path: "/kind/bin/open-volumes"}]' >"$root/etc/containerd/cri-base.json"
sed -i 's/restrict_oom_score_adj = false/restrict_oom_score_adj = true/' "$root/etc/containerd/config.toml"
# CoreDNS may call the API server before kube-proxy has its rules. Unless that is refused, it waits for half a minute.
cat >"$root/etc/systemd/system/refuse-early-calls.service" <<'UNIT'
[Service]
Type=oneshot
ExecStart=/usr/sbin/iptables --wait --append FORWARD --destination 10.96.0.0/16 --jump REJECT
[Install]
WantedBy=multi-user.target
UNIT
chroot "$root" systemctl --quiet enable kubelet containerd undo-mount-hacks refuse-early-calls
chroot "$root" systemctl --quiet mask systemd-binfmt
chroot "$root" update-alternatives --quiet --set iptables /usr/sbin/iptables-legacy

cat >"$root/etc/cni/net.d/10-rollcall.conflist" <<'JSON'
{"cniVersion": "0.3.1", "name": "rollcall", "plugins": [
  {"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.244.0.0/20", "routes": [{"dst": "0.0.0.0/0"}]}}
]}
JSON
# kind turns the controller manager's host-path provisioner on, so claims need no image.
cat >"$root/kind/manifests/default-storage.yaml" <<'YAML'
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: standard
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: kubernetes.io/host-path
volumeBindingMode: WaitForFirstConsumer
YAML
# That provisioner leaves a volume's folder to containerd, which makes it for root alone, and in /tmp, which is memory.
mkdir "$root/var/hostpath_pv"
echo 'L /tmp/hostpath_pv - - - - /var/hostpath_pv' >"$root/etc/tmpfiles.d/volumes.conf"
install /dev/stdin "$root/kind/bin/open-volumes" <<'SH'
#!/bin/sh
# Runs before each container starts, and lets any user write to a new volume, as on kindest/node.
exec /usr/bin/find /var/hostpath_pv -mindepth 1 -maxdepth 1 -user root -perm 755 -exec /bin/chmod 777 {} +
SH

echo "Importing the images, which would otherwise slow every boot"
tar -C "$root" --exclude='./images/*' -c . | "$engine" import - "localhost/$builder" >/dev/null
# shellcheck disable=SC2016 # the container expands the variable
"$engine" run --name "$builder" --network none --volume "$root/images:/images:ro" "localhost/$builder" /bin/sh -ec '
  containerd >/dev/null 2>&1 &
  for archive in /images/*.tar; do ctr --namespace k8s.io images import --no-unpack "$archive"; done
  kill $! && wait'
"$engine" commit --change 'ENTRYPOINT ["/usr/local/bin/entrypoint", "/sbin/init"]' --change 'CMD []' \
  --change 'ENV container=docker' --change "ENV PATH=$path" \
  --change 'STOPSIGNAL SIGRTMIN+3' --change 'LABEL rollcall/offline=true' --change "LABEL rollcall/recipe=$recipe" \
  "$builder" "$image" >/dev/null 2>&1
echo "Built $image"
