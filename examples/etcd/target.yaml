# A real etcd of three members in a plain StatefulSet, with a client that keeps writing to it.
#
#   rollcall run --cluster kind --target examples/etcd/target.yaml --scenario rolling-update
apiVersion: rollcall/v1
kind: Target
name: etcd
description: Upstream's StatefulSet, running a real etcd.
extends: statefulset
images:
  - names: ["registry.k8s.io/etcd:3.7.0-0"]
workload:
  images: ["registry.k8s.io/etcd:3.7.0-0"]
  replicas: {min: 2, max: 3} # the members are fixed, and two make a quorum
  object:
    spec:
      template:
        spec:
          terminationGracePeriodSeconds: 10
          containers:
            - name: etcd
              command:
                - etcd
                - --name=$(POD)
                - --data-dir=/data/etcd
                - --initial-cluster=web-0=http://web-0.web:2380,web-1=http://web-1.web:2380,web-2=http://web-2.web:2380
                - --initial-advertise-peer-urls=http://$(POD).web:2380
                - --advertise-client-urls=http://$(POD).web:2379
                - --listen-peer-urls=http://0.0.0.0:2380
                - --listen-client-urls=http://0.0.0.0:2379
                - --listen-metrics-urls=http://0.0.0.0:2381
              env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
              # Under OrderedReady the first member has to be Ready before there can be a quorum.
              readinessProbe: {httpGet: {path: /livez, port: 2381}, periodSeconds: 1, failureThreshold: 30}
              volumeMounts: [{name: data, mountPath: /data}]
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  objects:
    - apiVersion: v1
      kind: Service
      metadata: {name: web}
      spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: web}}
    - apiVersion: v1
      kind: Service
      metadata: {name: etcd}
      spec: {selector: {app: web}, ports: [{port: 2379}]}
client:
  image: docker.io/library/busybox:1.37.0
  env: {API: "http://etcd.${NAMESPACE}:2379/v3/kv"}
  # A key is the record's number in six bytes, so that its base64 has no padding, and all the keys decode as one text.
  write: |
    key=$(printf '%6d' "$RECORD" | base64)
    exec wget -q -O /dev/null --post-data "{\"key\": \"$key\"}" "$API/put"
  read: |
    answer=$(wget -q -O - --post-data '{"key": "AA==", "range_end": "AA==", "keys_only": true}' "$API/range") || exit
    echo "$answer" | grep -o '"key":"[^"]*' | cut -d '"' -f 4 | base64 -d
  quorum: 2
  maxOutage: 15s
