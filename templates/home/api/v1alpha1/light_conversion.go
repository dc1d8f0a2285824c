package v1alpha1

import (
	"sigs.k8s.io/controller-runtime/pkg/conversion"

	homev1 "example.com/home/api/v1"
)

// An old client reads a Light and writes it back, so a trip there and back must lose nothing.

// ConvertTo fills in version 1 from this version.
func (in *Light) ConvertTo(hub conversion.Hub) error {
	current := hub.(*homev1.Light)
	current.ObjectMeta, current.Status = in.ObjectMeta, in.Status
	current.Spec.Brightness = homev1.FullBrightness - in.Spec.Dimming
	return nil
}

// ConvertFrom fills in this version from version 1.
func (in *Light) ConvertFrom(hub conversion.Hub) error {
	current := hub.(*homev1.Light)
	in.ObjectMeta, in.Status = current.ObjectMeta, current.Status
	in.Spec.Dimming = homev1.FullBrightness - current.Spec.Brightness
	return nil
}
