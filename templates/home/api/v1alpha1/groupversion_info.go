// Package v1alpha1 is the first version of the home API group, which old clients still use.
// +kubebuilder:object:generate=true
// +groupName=home.example.com
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	// SchemeGroupVersion names this API.
	SchemeGroupVersion = schema.GroupVersion{Group: "home.example.com", Version: "v1alpha1"}

	// SchemeBuilder collects the kinds of this API.
	SchemeBuilder = runtime.NewSchemeBuilder(addKnownTypes)

	// AddToScheme teaches a scheme the kinds of this API.
	AddToScheme = SchemeBuilder.AddToScheme
)

func addKnownTypes(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(SchemeGroupVersion, &Light{}, &LightList{})
	metav1.AddToGroupVersion(scheme, SchemeGroupVersion)
	return nil
}
