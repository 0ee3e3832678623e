apiVersion: rollcall/v1
kind: Target
name: cloneset
description: OpenKruise's CloneSet, on the controller that the kruise target installs.
extends: kruise
workload:
  object:
    apiVersion: apps.kruise.io/v1alpha1
    kind: CloneSet
    spec: {serviceName: null}
  paths:
    maxUnavailable: spec.updateStrategy.maxUnavailable
    minReadySeconds: spec.minReadySeconds
    # A CloneSet has no ordinals, and gives a recreated pod a new claim.
    partition: null
    startOrdinal: null
    claims: null
  status:
    done:
      status.replicas: spec.replicas
      status.updatedAvailableReplicas: spec.replicas
  pods: {unnumbered: true}
modes:
  parallel:
    set: {spec: {updateStrategy: {type: ReCreate}}}
knownGaps:
  - scenario: rejected-pods-back-off
    verdict: unsafe
    signature: no-hot-loop/looping/any
    reason: A CloneSet makes another pod at once for each that the kubelet rejects.
  - scenario: scale-down-keeps-a-working-pod
    verdict: unsafe
    signature: last-ready-pod/outdated/update
    reason: A scale-down takes the outdated pods first, even if only they are Ready.
