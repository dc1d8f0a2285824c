package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"go.yaml.in/yaml/v2"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// Parse returns the objects in a stream of YAML or JSON documents, with the items of lists in
// their place. It reads YAML as kubectl does. Errors start with name.
func Parse(name string, data []byte) (Set, error) {
	data, err := CleanText(name, data)
	if err != nil {
		return nil, err
	}
	documents, isJSON := jsonDocuments(data)
	if !isJSON {
		if documents, err = YAMLDocuments(name, data); err != nil {
			return nil, err
		}
	}
	var objects Set
	for i, document := range documents {
		if objects, err = appendObjects(objects, document); err != nil {
			return nil, failure.Hint(fmt.Errorf("%s: document %d %w", name, i+1, err), "every document needs an apiVersion and a kind")
		}
	}
	return objects, nil
}

// jsonDocuments reads JSON by its own rules: YAML lacks some of its escapes, and its streams.
func jsonDocuments(data []byte) (documents []any, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	for {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return documents, errors.Is(err, io.EOF)
		}
		var document any
		if utiljson.Unmarshal(raw, &document) != nil {
			return nil, false
		}
		documents = append(documents, document)
	}
}

// YAMLDocuments decodes a stream, whatever its documents hold. Errors start with name.
func YAMLDocuments(name string, data []byte) (documents []any, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, failure.Hint(fmt.Errorf("%s: %s", name, strings.TrimPrefix(err.Error(), "yaml: ")), "correct the YAML")
		}
		documents = append(documents, jsonValue(document))
	}
}

// jsonValue converts decoded YAML to the few types that an unstructured object may hold.
func jsonValue(value any) any {
	switch value := value.(type) {
	case map[any]any:
		fields := make(map[string]any, len(value))
		for key, field := range value {
			fields[fmt.Sprint(key)] = jsonValue(field)
		}
		return fields
	case map[string]any:
		for key, field := range value {
			value[key] = jsonValue(field)
		}
		return value
	case []any:
		for i, item := range value {
			value[i] = jsonValue(item)
		}
		return value
	case time.Time:
		return value.Format(time.RFC3339Nano)
	case int:
		return int64(value)
	case float64:
		// JSON does not tell 1.0 from 1.
		if value == math.Trunc(value) && math.Abs(value) < 1<<53 {
			return int64(value)
		}
		return value
	case uint64:
		return float64(value)
	case nil, bool, int64, string:
		return value
	default:
		return fmt.Sprint(value)
	}
}

// miscasedKind returns the built-in kind from which object's differs only by case, or "".
func miscasedKind(object *unstructured.Unstructured) string {
	kind := object.GroupVersionKind()
	if scheme.Scheme.Recognizes(kind) || kind.Kind == KindCRD {
		return ""
	}
	if kind.Group == apiextensionsv1.GroupName && strings.EqualFold(kind.Kind, KindCRD) {
		return KindCRD
	}
	for known := range scheme.Scheme.KnownTypes(kind.GroupVersion()) {
		if strings.EqualFold(known, kind.Kind) {
			return known
		}
	}
	return ""
}

func appendObjects(objects Set, document any) (Set, error) {
	var items []any
	switch document := document.(type) {
	case nil:
	case []any:
		items = document
	case map[string]any:
		object := &unstructured.Unstructured{Object: document}
		_, hasItems := document["items"]
		switch kind := object.GetKind(); {
		case len(document) == 0:
		case kind == "List" || strings.HasSuffix(kind, "List") && hasItems:
			items, _ = document["items"].([]any)
		case kind == "":
			return nil, errors.New("has no kind")
		case object.GetAPIVersion() == "":
			return nil, fmt.Errorf("(%s) has no apiVersion", kind)
		default:
			if known := miscasedKind(object); known != "" {
				return nil, fmt.Errorf("has the kind %s, which must be written %s", kind, known)
			}
			objects = append(objects, object)
		}
	default:
		return nil, errors.New("is not a Kubernetes object")
	}
	for _, item := range items {
		var err error
		if objects, err = appendObjects(objects, item); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// JoinStream turns several JSON objects, of which kustomize would quietly take the first, into one list.
func JoinStream(data []byte) []byte {
	if documents, isJSON := jsonDocuments(data); isJSON && len(documents) > 1 {
		if _, err := appendObjects(nil, documents); err == nil {
			data, _ = yaml.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": documents})
		}
	}
	return data
}

// Append adds the object that decoded YAML holds, or the items of a list.
func (s Set) Append(fields map[string]any) (Set, error) { return appendObjects(s, jsonValue(fields)) }
