apiVersion: rollcall/v1
kind: Target
name: etcd-no-max-unavailable
description: The same etcd with the MaxUnavailableStatefulSet gate off, which is the default before Kubernetes 1.37.
extends: target.yaml
featureGates: {MaxUnavailableStatefulSet: false}
knownGaps:
  - title: A broken pod is never replaced, even after a rollback
    scenarios: [bad-image-rollback, missing-secret, fix-crashing-lower-ordinal]
    mode: ordered
    verdict: stuck
    signatures: [converged/broken/rollback, converged/broken/update]
    reason: Under OrderedReady the controller waits for the broken pod to be Ready before it replaces any pod.
    link: https://github.com/kubernetes/kubernetes/issues/67250
  - title: Parallel takes a healthy pod down while another is down
    scenarios: [crashloop-max-unavailable, fix-crashing-lower-ordinal]
    mode: parallel
    verdict: unsafe
    signature: budget/outdated/update
    reason: Without the gate, Parallel deletes the highest outdated pod whatever the state of the lower ones.
    link: https://github.com/kubernetes/kubernetes/issues/96218
