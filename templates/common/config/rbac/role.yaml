# The first +kubebuilder:rbac marker has this file generated.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: manager-role
