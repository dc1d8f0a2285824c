# The first +kubebuilder:webhook marker has this file generated.
