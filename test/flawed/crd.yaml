apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: flaweds.flawed.test}
spec:
  group: flawed.test
  scope: Namespaced
  names: {kind: Flawed, plural: flaweds}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}, scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.ready}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
