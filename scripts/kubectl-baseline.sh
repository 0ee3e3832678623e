#!/usr/bin/env bash
# The founding scenarios on upstream's StatefulSet, as someone would script them: kubectl, one case
# after another, on the cluster in KUBECONFIG. `make bench` times it. It checks no invariant.
set -euo pipefail
: "${KUBECONFIG:?set KUBECONFIG to a throwaway cluster}"
deadline=${DEADLINE:-30s}
busybox=docker.io/library/busybox
idle="trap 'exit 0' TERM; sleep 86400 & wait"

k() { kubectl --namespace "$namespace" "$@"; }

apply() { # apply IMAGE SCRIPT [MORE OF THE CONTAINER]
  k apply -f - >/dev/null <<YAML
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: web}
spec:
  replicas: 3
  podManagementPolicy: $policy
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: "$1", command: [sh, -c, "$2"], ${3:-}}]
  volumeClaimTemplates: [${claims:-}]
YAML
}
converged() { k rollout status statefulset/web --timeout "$deadline" >/dev/null 2>&1; }
shows() { until k get pods | grep -Eq "$1"; do sleep 1; done; }
begin() {
  namespace=baseline-$1-${policy,,}
  kubectl create namespace "$namespace" >/dev/null
}
end() {
  echo "$namespace: $1"
  k delete statefulset web --wait=false >/dev/null
}
verdict() { if converged; then end pass; else end stuck; fi; }

rollback() { # rollback NAME SYMPTOM IMAGE SCRIPT [MORE OF THE CONTAINER]
  begin "$1"
  apply $busybox:1.35.0 "$idle" && converged
  apply "${@:3}" && shows "$2"
  apply $busybox:1.35.0 "$idle"
  verdict
}

probe='readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}'
for policy in OrderedReady Parallel; do
  begin rolling-update
  apply $busybox:1.35.0 "$idle" && converged
  apply $busybox:1.36.1 "$idle"
  verdict

  claims='{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}' \
    rollback bad-image 'ErrImagePull|ImagePullBackOff' 127.0.0.1:1/app:nope "$idle"
  rollback unschedulable Pending $busybox:1.36.1 "$idle" 'resources: {requests: {memory: 1Pi}}'
  rollback missing-secret CreateContainerConfigError $busybox:1.36.1 "$idle" 'envFrom: [{secretRef: {name: absent}}]'
  rollback crashloop 'Error|CrashLoopBackOff' $busybox:1.36.1 'exit 1' "$probe"
done

begin max-unavailable
first_crashes="case \$HOSTNAME in *-0) exit 1;; esac; httpd -p 8080; $idle"
apply $busybox:1.35.0 "$first_crashes" "$probe" && shows 'Error|CrashLoopBackOff'
k wait --for condition=Ready pod/web-1 pod/web-2 --timeout "$deadline" >/dev/null && sleep 5
apply $busybox:1.36.1 "$first_crashes" "$probe" && sleep 5
if k get pod web-2 -o yaml | grep -q "image: $busybox:1.35.0"; then end pass; else end unsafe; fi
