#!/usr/bin/env bash
# Runs a command where kind works. With an engine that answers and a registry, that is
# right here. On an offline Linux host, as root, it sets up Podman and the node image, and
# runs the command in a network namespace that has only loopback.
# With --image-only in place of a command, it stops once it has the image.
set -euo pipefail

scripts=$(dirname "$0")
if [[ $1 == --image-only ]]; then
  if [[ $EUID != 0 ]] || docker ps >/dev/null 2>&1; then exec "$scripts/node-image.sh"; fi
elif [[ -n ${ROLLCALL_ENGINE_READY:-} || ${ROLLCALL_OFFLINE:-0} == 0 || $EUID != 0 ]] || docker ps >/dev/null 2>&1; then
  exec "$@"
fi

for tool in podman runc debootstrap ip iptables; do
  if ! command -v $tool >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
      podman netavark aardvark-dns runc debootstrap iproute2 iptables >/dev/null
  fi
done

cache=${ROLLCALL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/rollcall}
mkdir -p "$cache" /lib/modules # kind mounts the latter
# Podman's default limits need CAP_SYS_RESOURCE, which a build host may lack, and crun refuses hybrid cgroups.
cat >"$cache/containers.conf" <<'TOML'
[containers]
default_ulimits = ["nofile=20000:20000", "nproc=30000:30000"]
[engine]
runtime = "runc"
TOML
export CONTAINERS_CONF=$cache/containers.conf KIND_EXPERIMENTAL_PROVIDER=podman ROLLCALL_ENGINE_READY=1
"$scripts/node-image.sh" >&2
if [[ $1 == --image-only ]]; then exit; fi
# The Go module source is out of reach from inside the namespace.
if [[ ${2:-} == run ]]; then "$1" prepare "${@:3}" >&2; fi

# The namespace has a name, so that a later command can reach a cluster that was kept.
if ! nsenter --net=/run/netns/rollcall true 2>/dev/null; then
  # Where /run is on disk, the name outlasts a reboot.
  rm -f /run/netns/rollcall
  ip netns add rollcall
  nsenter --net=/run/netns/rollcall ip link set lo up
fi
exec nsenter --net=/run/netns/rollcall "$@"
