# The least that `rollcall run --cluster existing` needs for upstream's workloads. For another
# target, add its resource to the last rule but one, and the objects of its queue if it has one.
#
# Each case gets a namespace whose name cannot be known beforehand, so the rules are cluster-wide.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rollcall}
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [create, get, list, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [create, list, watch, delete]}
  - {apiGroups: [""], resources: [events], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [heartbeat], verbs: [get, patch]}
  - {apiGroups: [""], resources: [serviceaccounts, secrets, services], verbs: [create]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [create]}
  # To read back the objects that scenarios create, and see that the controller has left them alone.
  - apiGroups: ["", policy]
    resources: [configmaps, secrets, services, poddisruptionbudgets]
    resourceNames: [bystander, app-config, app-secret]
    verbs: [get]
  - {apiGroups: [""], resources: [resourcequotas], verbs: [create, get, patch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [create, get, patch]}
  - {apiGroups: [apps], resources: [statefulsets/scale, deployments/scale], verbs: [get]}
  - {apiGroups: [apps], resources: [controllerrevisions, replicasets], verbs: [list]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list]}
  - {apiGroups: [apps], resources: [statefulsets, deployments], verbs: [create, get, list, watch, patch, delete]}
  - {nonResourceURLs: [/metrics], verbs: [get]} # to read the feature gates
