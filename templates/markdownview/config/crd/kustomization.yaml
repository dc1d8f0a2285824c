resources:
- bases/view.example.com_markdownviews.yaml
# +kubebuilder:scaffold:crdkustomizeresource
