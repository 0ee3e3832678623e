# Runs one shard in each pod, on a control plane of the pod's own. docs/job.md says how to build the image and merge the reports.
apiVersion: v1
kind: Namespace
metadata:
  name: rollcall
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: rollcall, namespace: rollcall}
# Only --in-cluster wants the token. A controller in the pod would take it for a sign that it runs in this cluster.
automountServiceAccountToken: false
---
apiVersion: batch/v1
kind: Job
metadata: {name: rollcall, namespace: rollcall}
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  # A failed shard is a result: it is not run again, and the others go on.
  backoffLimitPerIndex: 0
  template:
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
        karpenter.sh/do-not-disrupt: "true"
    spec:
      restartPolicy: Never
      serviceAccountName: rollcall
      initContainers:
        - name: run
          image: &image localhost/rollcall/job:dev # made by `make job-image`
          args: [run, --cluster=local] # and any other flags of `rollcall run`, but --shard and --out
          env:
            - {name: SHARDS, value: "2"} # the same as completions
            # Rollcall sets its pace by this, and by the limit on memory.
            - {name: GOMAXPROCS, valueFrom: {resourceFieldRef: {resource: requests.cpu}}}
          resources:
            requests: {cpu: "2"}
            limits: {memory: 6Gi}
          volumeMounts: &mounts [{name: tmp, mountPath: /tmp}]
          securityContext: &restricted
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      containers:
        # Its log is the shard's folder, as a tar archive in base64. It exits as the run did.
        - name: report
          image: *image
          args: [report]
          volumeMounts: *mounts
          securityContext: *restricted
      volumes: [{name: tmp, emptyDir: {}}]
