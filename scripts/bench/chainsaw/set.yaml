apiVersion: apps/v1
kind: StatefulSet
metadata: {name: web}
spec:
  replicas: 3
  podManagementPolicy: ($policy)
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: app
          image: "($revision == 'bad-image' && '127.0.0.1:1/app:nope' || 'docker.io/library/busybox:1.35.0')"
          resources: {requests: {memory: "($revision == 'unschedulable' && '1Pi' || '1Mi')"}}
          envFrom: [{secretRef: {name: absent, optional: "($revision != 'missing-secret')"}}]
          env:
            - {name: REVISION, value: ($revision)}
            - {name: ROLLCALL_BEHAVIOR, value: "(starts_with($revision, 'crash') && 'crash' || '')"}
            - {name: ROLLCALL_ORDINALS, value: "(starts_with($revision, 'crash-first') && '0' || '')"}
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
