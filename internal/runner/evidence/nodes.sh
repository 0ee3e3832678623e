ask() { echo "$1. Then press Enter."; read -r _; }
node_is() { [ "$(kubectl get node "$1" --output 'jsonpath={.status.conditions[?(@.type=="Ready")].status}')" = "$2" ]; }

# add_node ZONE gives the workload one more of the cluster's workers.
add_node() {
  spare=$(kubectl get nodes --selector "!$pool,!node-role.kubernetes.io/control-plane" --output name | sed -n 1p)
  kubectl label --overwrite "${spare:?the cluster has too few workers}" "$pool=true" "topology.kubernetes.io/zone=$1"
}
emptiest_zone() {
  for zone in $zones; do
    echo "$(kubectl get nodes --selector "$pool,topology.kubernetes.io/zone=$zone" --no-headers 2>/dev/null | grep -c ' Ready ') $zone"
  done | sort -n | sed -n '1s/.* //p'
}

# pod_nodes prints the name and the node of each pod that has one, the Ready ones first.
pod_nodes() {
  k get pods --selector "$selector" --output 'jsonpath={range .items[*]}{.status.conditions[?(@.type=="Ready")].status} {.metadata.name} {.spec.nodeName}{"\n"}{end}' |
    awk 'NF == 3' | sort -k1,1r -k3,3 | cut -d' ' -f2-
}
# untroubled_node NUMBER prints one of the nodes that have a pod, and are neither cordoned nor lost.
untroubled_node() {
  for one in $(pod_nodes | awk '!seen[$2]++ { print $2 }'); do kubectl get node "$one" --no-headers; done | awk -v n="$1" '$2 == "Ready" && i++ <= n { last = $1 } END { print last }'
}

drains=$(mktemp -d)
drain() {
  kubectl cordon "$1"
  kubectl drain "$1" --ignore-daemonsets --delete-emptydir-data --timeout "$((4 * ${WAIT:-120}))s" &
  echo $! >"$drains/$1"
  background="$background $!"
}
stop_drain() { [ ! -e "$drains/$1" ] || { kill "$(cat "$drains/$1")" 2>/dev/null || true; rm "$drains/$1"; }; }
drained() { for one in "$drains"/*; do ! kill -0 "$(cat "$one")" 2>/dev/null || return 1; done; }

open_node() {
  stop_drain "$1"
  kubectl uncordon "$1"
  kubectl label --overwrite node "$1" "$pool=true"
  kubectl taint node "$1" "$closed_taint-" 2>/dev/null || true
}
