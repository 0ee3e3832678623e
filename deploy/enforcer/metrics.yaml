apiVersion: v1
kind: Service
metadata:
  name: rollcall-enforcer-metrics
  namespace: rollcall-enforcer
  labels: {app.kubernetes.io/name: rollcall-enforcer}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: rollcall-enforcer}
  ports: [{name: metrics, port: 8080, targetPort: metrics}]
