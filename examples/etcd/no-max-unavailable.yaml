apiVersion: rollcall/v1
kind: Target
name: etcd-no-max-unavailable
description: The same etcd with the MaxUnavailableStatefulSet gate off, which is the default before Kubernetes 1.37.
extends: target.yaml
featureGates: {MaxUnavailableStatefulSet: false}
