package manifest

import (
	"encoding/base64"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// CABundles returns what is in each place that SetCABundle writes to.
func CABundles(object *unstructured.Unstructured) [][]byte {
	var bundles [][]byte
	for _, holder := range bundleHolders(object) {
		text, _ := holder["caBundle"].(string)
		bundle, _ := base64.StdEncoding.DecodeString(text)
		bundles = append(bundles, bundle)
	}
	return bundles
}
