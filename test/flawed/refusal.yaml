# The defect "refuses-rollbacks": admission lets a workload leave v1, and never go back.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: refuses-rollbacks}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [flawed.test], apiVersions: [v1], operations: [UPDATE], resources: [flaweds]}]
  validations:
    - message: no rollback while a rollout is under way
      expression: >-
        object.metadata.annotations['flawed.test/defect'] != 'refuses-rollbacks' ||
        object.spec.template == oldObject.spec.template ||
        !object.spec.template.spec.containers[0].env.exists(v, v.value == 'v1')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: refuses-rollbacks}
spec: {policyName: refuses-rollbacks, validationActions: [Deny]}
