// Package v1 serves the webhooks of the home API's version 1.
package v1

import (
	ctrl "sigs.k8s.io/controller-runtime"

	homev1 "example.com/home/api/v1"
)

// SetupLightWebhookWithManager serves conversions between the versions of Light in the manager's scheme.
func SetupLightWebhookWithManager(mgr ctrl.Manager) error {
	return ctrl.NewWebhookManagedBy(mgr, &homev1.Light{}).
		Complete()
}
