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
knownGaps:
  - title: An early update takes every Ready pod down at once
    scenario: update-before-min-ready
    mode: parallel
    verdict: unsafe
    signature: ready-budget/outdated/update
    kubernetes: ">=1.37"
    reason: The StatefulSet controller does that, and the enforcer only ever adds deletions.
