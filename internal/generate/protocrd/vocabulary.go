package protocrd

import "github.com/ctrldev/ctrldev/internal/generate/protosource"

// The markers. All but the first are spelled as controller-gen spells them.
const (
	kindMarker = protosource.KindMarker

	groupName   = "groupName"
	versionName = "versionName"

	resource          = "kubebuilder:resource"
	statusSubresource = "kubebuilder:subresource:status"
	scaleSubresource  = "kubebuilder:subresource:scale"
	printColumn       = "kubebuilder:printcolumn"
	selectableField   = "kubebuilder:selectablefield"
	storageVersion    = "kubebuilder:storageversion"
	unservedVersion   = "kubebuilder:unservedversion"
	deprecatedVersion = "kubebuilder:deprecatedversion"

	validationPrefix = "kubebuilder:validation:"
	itemsPrefix      = validationPrefix + "items:"

	required      = validationPrefix + "Required"
	optional      = validationPrefix + "Optional"
	shortRequired = "required"
	shortOptional = "optional"
	defaultValue  = "kubebuilder:default"
	shortDefault  = "default"
	listType      = "listType"
	listMapKey    = "listMapKey"
	mapType       = "mapType"
	structType    = "structType"
)

// places says where each marker can stand.
var places = func() map[string]place {
	places := map[string]place{
		groupName: onPackage, versionName: onPackage,
		kindMarker: onKind, resource: onKind, statusSubresource: onKind, scaleSubresource: onKind, printColumn: onKind,
		selectableField: onKind, storageVersion: onKind, unservedVersion: onKind, deprecatedVersion: onKind,
		required: onField | onOneof, shortRequired: onField | onOneof, optional: onField | onOneof, shortOptional: onField | onOneof,
		defaultValue: onField, shortDefault: onField, listType: onField, listMapKey: onField, mapType: onField,
		structType: onField | onMessage,
	}
	for _, name := range []string{
		"Minimum", "Maximum", "ExclusiveMinimum", "ExclusiveMaximum", "MultipleOf", "MinLength", "MaxLength",
		"Pattern", "Format", "Enum", "MinItems", "MaxItems",
	} {
		places[validationPrefix+name], places[itemsPrefix+name] = onField, onField
	}
	for _, name := range []string{"MinProperties", "MaxProperties", "XValidation"} {
		places[validationPrefix+name], places[itemsPrefix+name] = onField|onMessage, onField
	}
	return places
}()
