package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	homev1 "example.com/home/api/v1"
)

// LightSpec says what a bulb should do.
type LightSpec struct {
	// Dimming is the percentage of light to hold back. 100 is off.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +required
	Dimming int32 `json:"dimming"`
}

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Dimming",type=integer,JSONPath=`.spec.dimming`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`

// Light stands for one bulb. Version 1 counts brightness where this one counts dimming.
type Light struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	Spec LightSpec `json:"spec"`
	// +optional
	Status homev1.LightStatus `json:"status,omitzero"`
}

// +kubebuilder:object:root=true

// LightList is a list of Lights.
type LightList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Light `json:"items"`
}
