# kustomize refuses a file with no field, as this one would be without a sample.
patches: []

resources:
# +kubebuilder:scaffold:manifestskustomizesamples
