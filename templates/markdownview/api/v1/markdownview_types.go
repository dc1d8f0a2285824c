package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The conditions of a MarkdownView.
const (
	// ConditionAvailable is true when every replica serves the current spec.
	ConditionAvailable = "Available"
	// ConditionDegraded is true when waiting will not make the view available.
	ConditionDegraded = "Degraded"
)

// The bounds of spec.replicas.
const (
	MinReplicas int32 = 1
	MaxReplicas int32 = 5
)

// MarkdownViewSpec says what to serve, and how.
type MarkdownViewSpec struct {
	// Markdowns maps the name of each file of the book to its text.
	// SUMMARY.md, the table of contents, is required.
	// +optional
	Markdowns map[string]string `json:"markdowns,omitempty"`

	// Replicas is the number of viewer pods, from 1 to 5. It defaults to 1.
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// ViewerImage is an image with mdbook on its PATH. It defaults to the operator's choice.
	// +optional
	ViewerImage string `json:"viewerImage,omitempty"`

	// Paused makes the operator leave the view's objects as they are.
	// +optional
	Paused bool `json:"paused,omitempty"`
}

// MarkdownViewStatus is what the operator last saw.
type MarkdownViewStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Replicas is the number of viewer pods that exist.
	// +optional
	Replicas int32 `json:"replicas"`

	// ReadyReplicas is the number of viewer pods that answer requests.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`

	// Selector finds the viewer pods. Autoscalers read it through the scale subresource.
	// +optional
	Selector string `json:"selector,omitempty"`

	// Conditions holds Available and Degraded.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:printcolumn:name="Replicas",type=integer,JSONPath=`.spec.replicas`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].reason`
// +kubebuilder:printcolumn:name="Image",type=string,JSONPath=`.spec.viewerImage`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`

// MarkdownView serves a set of Markdown files as a book.
type MarkdownView struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	Spec MarkdownViewSpec `json:"spec"`
	// +optional
	Status MarkdownViewStatus `json:"status,omitzero"`
}

// ViewerName is the name of the view's Deployment and Service.
func (v *MarkdownView) ViewerName() string { return "viewer-" + v.Name }

// +kubebuilder:object:root=true

// MarkdownViewList is a list of MarkdownViews.
type MarkdownViewList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []MarkdownView `json:"items"`
}
