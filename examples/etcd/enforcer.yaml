apiVersion: rollcall/v1
kind: Target
name: etcd-enforcer
description: The same etcd, with rollcall-enforcer beside the StatefulSet controller.
extends: target.yaml
evicts: false
controller:
  builtin: enforcer
  args: ["--health-address=${HOST}:${PORT:health}", --metrics-address=0]
  ports: {health: 8081}
  canary: repair
workload:
  object:
    metadata:
      annotations: {enforcer.rollcall/policy: enforced, enforcer.rollcall/unready-for: 5s}
quiet: 8s # longer than unready-for
knownGaps: []
