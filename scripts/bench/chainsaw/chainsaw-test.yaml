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
        - apply: {file: set.yaml, bindings: [{name: change, value: {}}]}
        - assert: {file: converged.yaml}
        - apply: {file: set.yaml, bindings: [{name: change, value: {image: "docker.io/library/busybox:1.36.1"}}]}
        - assert: {file: converged.yaml}
---
apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata: {name: rollback}
spec:
  scenarios:
    - bindings:
        - {name: policy, value: OrderedReady}
        - &image {name: fault, value: {image: "127.0.0.1:1/app:nope"}}
        - &unpulled {name: symptom, value: ImagePull}
    - bindings: [{name: policy, value: Parallel}, *image, *unpulled]
    - bindings:
        - {name: policy, value: OrderedReady}
        - &requests {name: fault, value: {resources: {requests: {memory: 1Pi}}}}
        - &unplaced {name: symptom, value: Unschedulable}
    - bindings: [{name: policy, value: Parallel}, *requests, *unplaced]
    - bindings:
        - {name: policy, value: OrderedReady}
        - &secret {name: fault, value: {envFrom: [{secretRef: {name: absent}}]}}
        - &unmade {name: symptom, value: CreateContainerConfigError}
    - bindings: [{name: policy, value: Parallel}, *secret, *unmade]
    - bindings:
        - {name: policy, value: OrderedReady}
        - &crash {name: fault, value: {env: [{name: ROLLCALL_BEHAVIOR, value: crash}], readinessProbe: {tcpSocket: {port: 8080}}}}
        - &crashed {name: symptom, value: exitCode}
    - bindings: [{name: policy, value: Parallel}, *crash, *crashed]
  steps:
    - try:
        - apply: {file: set.yaml, bindings: [{name: change, value: {}}]}
        - assert: {file: converged.yaml}
        - apply: {file: set.yaml, bindings: [{name: change, value: ($fault)}]}
        - assert:
            resource:
              apiVersion: v1
              kind: Pod
              metadata: {name: web-2}
              "(contains(to_string(status), $symptom))": true
        - apply: {file: set.yaml, bindings: [{name: change, value: {}}]}
        - assert: {file: converged.yaml}
---
apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata: {name: crashloop-max-unavailable}
spec:
  bindings:
    - {name: policy, value: Parallel}
    - name: fault
      value: {env: [{name: ROLLCALL_BEHAVIOR, value: crash}, {name: ROLLCALL_ORDINALS, value: "0"}], readinessProbe: {tcpSocket: {port: 8080}}}
  steps:
    - try:
        - apply: {file: set.yaml, bindings: [{name: change, value: ($fault)}]}
        - assert:
            resource: {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: web}, status: {readyReplicas: 2}}
        - sleep: {duration: 5s}
        - apply: {file: set.yaml, bindings: [{name: change, value: "(merge($fault, {image: 'docker.io/library/busybox:1.36.1'}))"}]}
        - sleep: {duration: 5s}
        - assert:
            resource: {apiVersion: v1, kind: Pod, metadata: {name: web-2}, spec: {containers: [{image: "docker.io/library/busybox:1.35.0"}]}}
