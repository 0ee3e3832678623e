# The manifests stay in this folder because the binary embeds them. To install the enforcer, use deploy/enforcer.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [manifests.yaml]
