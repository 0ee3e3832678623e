# The founding scenarios on upstream's StatefulSet, as Chainsaw tests, for `make bench`. They check no invariant.
# Only the local cluster's simulated node can run their pods.
apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata: {name: rolling-update}
spec:
  scenarios:
    - bindings: [{name: policy, value: OrderedReady}]
    - bindings: [{name: policy, value: Parallel}]
  steps:
    - try:
        - apply: {file: set.yaml, bindings: [{name: revision, value: v1}]}
        - assert: {file: converged.yaml}
        - apply: {file: set.yaml, bindings: [{name: revision, value: v2}]}
        - assert: {file: converged.yaml}
---
apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata: {name: rollback}
spec:
  scenarios:
    - bindings: [{name: policy, value: OrderedReady}, {name: fault, value: bad-image}, {name: symptom, value: ImagePull}]
    - bindings: [{name: policy, value: Parallel}, {name: fault, value: bad-image}, {name: symptom, value: ImagePull}]
    - bindings: [{name: policy, value: OrderedReady}, {name: fault, value: unschedulable}, {name: symptom, value: Unschedulable}]
    - bindings: [{name: policy, value: Parallel}, {name: fault, value: unschedulable}, {name: symptom, value: Unschedulable}]
    - bindings: [{name: policy, value: OrderedReady}, {name: fault, value: missing-secret}, {name: symptom, value: CreateContainerConfigError}]
    - bindings: [{name: policy, value: Parallel}, {name: fault, value: missing-secret}, {name: symptom, value: CreateContainerConfigError}]
    - bindings: [{name: policy, value: OrderedReady}, {name: fault, value: crash}, {name: symptom, value: exitCode}]
    - bindings: [{name: policy, value: Parallel}, {name: fault, value: crash}, {name: symptom, value: exitCode}]
  steps:
    - try:
        - apply: {file: set.yaml, bindings: [{name: revision, value: v1}]}
        - assert: {file: converged.yaml}
        - apply: {file: set.yaml, bindings: [{name: revision, value: ($fault)}]}
        - assert:
            resource: {apiVersion: v1, kind: Pod, metadata: {name: web-2}, "(contains(to_string(status), $symptom))": true}
        - apply: {file: set.yaml, bindings: [{name: revision, value: v1}]}
        - assert: {file: converged.yaml}
---
apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata: {name: crashloop-max-unavailable}
spec:
  bindings: [{name: policy, value: Parallel}]
  steps:
    - try:
        - apply: {file: set.yaml, bindings: [{name: revision, value: crash-first}]}
        - assert:
            resource: {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: web}, status: {readyReplicas: 2}}
        - sleep: {duration: 5s}
        - apply: {file: set.yaml, bindings: [{name: revision, value: crash-first-again}]}
        - sleep: {duration: 5s}
        - assert:
            resource: {apiVersion: v1, kind: Pod, metadata: {name: web-2}, "(spec.containers[0].env[0].value)": crash-first}
