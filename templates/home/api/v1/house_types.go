package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// HouseName is the name of the one House.
const HouseName = "default"

// HouseSpec holds the rules for every namespace.
type HouseSpec struct {
	// MaxBrightness is the percentage above which no light is set.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +required
	MaxBrightness int32 `json:"maxBrightness"`
}

// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'default'",message="there is one House, and its name is default"
// +kubebuilder:printcolumn:name="Max",type=integer,JSONPath=`.spec.maxBrightness`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`

// House configures the operator while it runs. A cluster has at most one.
type House struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	Spec HouseSpec `json:"spec"`
}

// +kubebuilder:object:root=true

// HouseList is a list of Houses.
type HouseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []House `json:"items"`
}
