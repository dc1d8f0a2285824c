resources:
- view_v1_markdownview.yaml
# +kubebuilder:scaffold:manifestskustomizesamples
