apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: caches.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Cache, plural: caches}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [image, replicas]
              properties:
                image: {type: string}
                replicas: {type: integer, minimum: 0}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: caches.example.com}
webhooks:
  - name: caches.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: cache-operator, namespace: default, path: /validate}
    rules:
      - {apiGroups: [example.com], apiVersions: [v1], resources: [caches], operations: [CREATE, UPDATE]}
