set -eu
cd "$(dirname "$0")"
: "${KUBECONFIG:?set KUBECONFIG to a throwaway cluster that runs the controller}"

k() { kubectl --namespace "$namespace" "$@"; }

# pods prints one line for each pod: its name, Ready, deletion time, variables and images.
pods() {
  k get pods --selector "$selector" --output 'jsonpath={range .items[*]}{.metadata.name} ready={.status.conditions[?(@.type=="Ready")].status} deleted={.metadata.deletionTimestamp} {.spec.containers[*].env[*].value} {.spec.containers[*].image} {"\n"}{end}'
}
pod() { pods | sed -n "$1s/ .*//p"; }
has_revision() { pods | grep -qF " $1 "; }
converged() { # converged PODS UPDATED REVISION
  now=$(pods)
  [ "$(echo "$now" | grep -c .)" -eq "$1" ] && [ "$(echo "$now" | grep -c ' ready=True deleted= ')" -eq "$1" ] &&
    [ "$(echo "$now" | grep -cF " $3 ")" -ge "$2" ]
}
pod_is() { # pod_is ORDINAL STATE REVISION
  now=$(pods | grep "^[^ ]*-$1 " || true)
  case $2 in
  ready) echo "$now" | grep -q ' ready=True deleted= ' ;;
  unready) [ -n "$now" ] && ! echo "$now" | grep -q ' ready=True ' ;;
  absent) [ -z "$now" ] ;;
  taken-down) ! echo "$now" | grep -q ' ready=True deleted= ' || echo "$now" | grep -qF " $3 " ;;
  esac
}
await() {
  end=$(($(date +%s) + ${WAIT:-120}))
  until "$@"; do
    if [ "$(date +%s)" -ge "$end" ]; then
      echo "Still not there after ${WAIT:-120}s: $*"
      k get pods
      exit 1
    fi
    sleep 1
  done
}

confirm_node_changes() { # confirm_node_changes WHAT
  [ "${CHANGE_NODES:-}" != yes ] || return 0
  echo "This script changes the nodes of the cluster $(kubectl config current-context), and does not put them back."
  echo "$1"
  printf 'Type yes to go on (CHANGE_NODES=yes answers for you): '
  read -r answer || answer=
  [ "$answer" = yes ] || { echo "Nothing was changed."; exit 2; }
}

# background holds the processes to end with the script.
background=
start() {
  kubectl create namespace "$namespace"
  kubectl --namespace "$namespace" get pods --watch &
  background=$!
  trap 'kill $background 2>/dev/null || true; echo "Clean up with: kubectl delete namespace $namespace"' EXIT
}

# follow prints each change of some objects, until the script ends.
follow() {
  kubectl --namespace "$namespace" get --watch "$@" &
  background="$background $!"
}
