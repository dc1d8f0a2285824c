package host

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// environment resolves the variables of the pod's container, in the order that the kubelet does. They may refer to links.
func environment(pod *corev1.Pod, read reader, links map[string]string) (map[string]string, error) {
	container := &pod.Spec.Containers[0]
	env := map[string]string{}
	for _, from := range container.EnvFrom {
		var entries map[string][]byte
		var err error
		switch {
		case from.ConfigMapRef != nil:
			entries, err = read.all(source{configMapKind, from.ConfigMapRef.Name}, from.ConfigMapRef.Optional)
		case from.SecretRef != nil:
			entries, err = read.all(source{secretKind, from.SecretRef.Name}, from.SecretRef.Optional)
		}
		if err != nil {
			return nil, fmt.Errorf("the manager's envFrom: %w", err)
		}
		for key, value := range entries {
			// The kubelet passes over a ConfigMap's binaryData, and no variable can hold a zero byte.
			if !slices.Contains(value, 0) {
				env[from.Prefix+key] = string(value)
			}
		}
	}
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			env[variable.Name] = expand(variable.Value, env, links)
			continue
		}
		value, found, err := valueFrom(pod, variable.ValueFrom, read)
		if err != nil {
			return nil, fmt.Errorf("the manager's variable %s: %w", variable.Name, err)
		}
		if found {
			env[variable.Name] = value
		}
	}
	return env, nil
}

func valueFrom(pod *corev1.Pod, from *corev1.EnvVarSource, read reader) (value string, found bool, err error) {
	var entry []byte
	switch {
	case from.FieldRef != nil:
		value, err = podField(pod, from.FieldRef.FieldPath)
		return value, true, err
	case from.ResourceFieldRef != nil:
		value, err = resourceField(pod, from.ResourceFieldRef)
		return value, true, err
	case from.ConfigMapKeyRef != nil:
		ref := from.ConfigMapKeyRef
		entry, found, err = read.one(source{configMapKind, ref.Name}, ref.Key, ref.Optional)
	case from.SecretKeyRef != nil:
		ref := from.SecretKeyRef
		entry, found, err = read.one(source{secretKind, ref.Name}, ref.Key, ref.Optional)
	default:
		err = errors.New("its source exists only in a pod")
	}
	return string(entry), found, err
}

// expand replaces $(NAME) as Kubernetes does: $$ is a dollar sign, and an unknown name stays as written.
// The first of scopes that has a name counts.
func expand(text string, scopes ...map[string]string) string {
	var expanded strings.Builder
	for {
		before, after, found := strings.Cut(text, "$")
		expanded.WriteString(before)
		if !found {
			return expanded.String()
		}
		reference, rest, closed := strings.Cut(after, ")")
		name, opened := strings.CutPrefix(reference, "(")
		if !opened || !closed {
			expanded.WriteByte('$')
			text = strings.TrimPrefix(after, "$")
			continue
		}
		value := "$(" + name + ")"
		for _, scope := range slices.Backward(scopes) {
			if known, ok := scope[name]; ok {
				value = known
			}
		}
		expanded.WriteString(value)
		text = rest
	}
}
