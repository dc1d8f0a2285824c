resources:
# +kubebuilder:scaffold:crdkustomizeresource

# Each of these gives a CRD its conversion webhook.
patches:
# +kubebuilder:scaffold:crdkustomizewebhookpatch

configurations:
- kustomizeconfig.yaml
