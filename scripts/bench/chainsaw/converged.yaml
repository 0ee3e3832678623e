apiVersion: apps/v1
kind: StatefulSet
metadata: {name: web}
(status.observedGeneration == metadata.generation): true
status: {updatedReplicas: 3, readyReplicas: 3}
