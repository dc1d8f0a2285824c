package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ConditionReady is the condition of a Light or a Room whose bulbs have been set.
const ConditionReady = "Ready"

// FullBrightness is the most that a light can be asked for.
const FullBrightness int32 = 100

// LightSpec says what a bulb should do.
type LightSpec struct {
	// Brightness is a percentage. 0 is off.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +required
	Brightness int32 `json:"brightness"`
}

// LightStatus is what the bulb last said.
type LightStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Brightness is the bulb's, which the House may hold below the spec's.
	// +optional
	Brightness int32 `json:"brightness,omitempty"`

	// Watts is the power that the bulb draws.
	// +optional
	Watts int32 `json:"watts,omitempty"`

	// Conditions holds Ready.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Wanted",type=integer,JSONPath=`.spec.brightness`
// +kubebuilder:printcolumn:name="Actual",type=integer,JSONPath=`.status.brightness`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`

// Light stands for one bulb.
type Light struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	Spec LightSpec `json:"spec"`
	// +optional
	Status LightStatus `json:"status,omitzero"`
}

// Hub makes this the version that all others convert to and from.
func (*Light) Hub() {}

// +kubebuilder:object:root=true

// LightList is a list of Lights.
type LightList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Light `json:"items"`
}
