// Package v1 is version 1 of the home API group.
// +kubebuilder:object:generate=true
// +groupName=home.example.com
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	// SchemeGroupVersion names this API.
	SchemeGroupVersion = schema.GroupVersion{Group: "home.example.com", Version: "v1"}

	// SchemeBuilder collects the kinds of this API.
	SchemeBuilder = runtime.NewSchemeBuilder(addKnownTypes)

	// AddToScheme teaches a scheme the kinds of this API.
	AddToScheme = SchemeBuilder.AddToScheme
)

func addKnownTypes(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(SchemeGroupVersion, &House{}, &HouseList{}, &Room{}, &RoomList{}, &Light{}, &LightList{})
	metav1.AddToGroupVersion(scheme, SchemeGroupVersion)
	return nil
}
