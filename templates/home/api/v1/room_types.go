package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RoomSpec says which lights a room has, and how bright they are.
type RoomSpec struct {
	// Lights names the room's lights. Each becomes a Light called ROOM.NAME.
	// +kubebuilder:validation:MaxItems=50
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +listType=set
	// +optional
	Lights []string `json:"lights,omitempty"`

	// Brightness is a percentage for all of them. 0 is off.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +required
	Brightness int32 `json:"brightness"`
}

// RoomStatus sums up the status of the room's Lights.
type RoomStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Watts is the power that the room's lights draw.
	// +optional
	Watts int32 `json:"watts,omitempty"`

	// Conditions holds Ready, which is true when every light is.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name must leave room for a light's: at most 63 characters"
// +kubebuilder:printcolumn:name="Brightness",type=integer,JSONPath=`.spec.brightness`
// +kubebuilder:printcolumn:name="Watts",type=integer,JSONPath=`.status.watts`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`

// Room is a group of lights that are set together.
type Room struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	Spec RoomSpec `json:"spec"`
	// +optional
	Status RoomStatus `json:"status,omitzero"`
}

// LightName returns the name of the Light for an entry of spec.lights. An entry has no dot,
// so two rooms never claim the same one.
func (r *Room) LightName(entry string) string { return r.Name + "." + entry }

// +kubebuilder:object:root=true

// RoomList is a list of Rooms.
type RoomList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Room `json:"items"`
}
