// Package v1 is version 1 of the source API group. Its kinds are generated from proto/source/v1,
// and kinds that are written in Go can stand beside them.
// +kubebuilder:object:generate=true
// +groupName=source.example.com
package v1

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	// SchemeGroupVersion names this API.
	SchemeGroupVersion = schema.GroupVersion{Group: "source.example.com", Version: "v1"}

	// SchemeBuilder collects the kinds of this API. Each registers itself.
	SchemeBuilder = runtime.NewSchemeBuilder()

	// AddToScheme teaches a scheme the kinds of this API.
	AddToScheme = SchemeBuilder.AddToScheme
)
