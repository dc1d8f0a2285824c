package config

import (
	"net"
	"reflect"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// Operand says what answers for a port of simulated pods.
type Operand struct {
	// Selector is written as for `kubectl get -l`.
	Selector string `yaml:"selector" json:"selector"`
	// Port is the pod's, and not a Service's.
	Port    int    `yaml:"port" json:"port"`
	Address string `yaml:"address" json:"address"`
}

// AnswersFor reports whether a call to that port of a pod with these labels is the operand's.
func (o Operand) AnswersFor(pod labels.Set, port int) bool {
	selector, err := labels.Parse(o.Selector)
	return err == nil && o.Port == port && selector.Matches(pod)
}

func (c *checker) operand(node *yaml.Node, key string) error {
	const example = "write, for example, `{selector: app=redis, port: 6379, address: \"127.0.0.1:16379\"}`"
	for pair := range slices.Chunk(node.Content, 2) {
		if node.Kind == yaml.MappingNode && pair[0].Value == "selector" && resolve(pair[1]).Kind == yaml.MappingNode {
			return failure.Hint(c.errorf(pair[1], "%s.selector must be one piece of text, as for `kubectl get -l`", key), example)
		}
	}
	var operand Operand
	// Any other mistake is reported when the whole file is decoded.
	if err := c.section(node, reflect.TypeFor[Operand](), key+"."); err != nil || node.Decode(&operand) != nil {
		return err
	}
	_, selectorErr := labels.Parse(operand.Selector)
	_, port, _ := net.SplitHostPort(operand.Address)
	number, _ := strconv.Atoi(port)
	switch {
	case operand.Selector == "":
		return failure.Hint(c.errorf(node, "each item of %s needs a selector", key), example)
	case selectorErr != nil:
		return failure.Hint(c.errorf(node, "%s.selector is no label selector: %v", key, selectorErr), example)
	case validation.IsValidPortNum(operand.Port) != nil:
		return failure.Hint(c.errorf(node, "each item of %s needs the pod's port, from 1 to 65535", key), example)
	case validation.IsValidPortNum(number) != nil:
		return failure.Hint(c.errorf(node, "each item of %s needs an address, as HOST:PORT", key), example)
	}
	return nil
}
