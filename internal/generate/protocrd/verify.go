package protocrd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/json"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"
)

// The API server's limits on the estimated cost of one rule, and of all those of a version.
const (
	ruleBudget   = 10_000_000
	schemaBudget = 100_000_000

	costAdvice = "bound the lists, maps and strings in and around it with MaxItems, MaxProperties and MaxLength"
)

// verifier runs the API server's own checks of rules and defaults one node at a time, so that a fault
// is told with its line now, and not by a path in the CRD when that is applied.
type verifier struct {
	spent float64
}

// setting is what the nodes around one make of it.
type setting struct {
	// copies is how often it can occur in an object. It is +Inf below a list or a map without a limit.
	copies float64
	// unpaired is true where the server cannot tell which old value a new one replaces.
	unpaired bool
}

func (v *verifier) verify(ctx context.Context, n *node, at setting) error {
	for _, p := range n.properties {
		if err := v.verify(ctx, p.node, at); err != nil {
			return err
		}
	}
	if n.element != nil {
		inner := setting{math.Inf(1), at.unpaired || !n.isMap() && len(n.XListMapKeys) == 0}
		if limit := cmp.Or(n.MaxItems, n.MaxProperties); limit != nil {
			inner.copies = at.copies * float64(max(*limit, 1))
		}
		if err := v.verify(ctx, n.element, inner); err != nil {
			return err
		}
	}
	if len(n.rules) == 0 && n.Default == nil {
		return nil
	}
	s, err := n.structural()
	if err != nil {
		return err
	}
	if err := v.verifyRules(n, s, at); err != nil || n.Default == nil {
		return err
	}
	faults, err := defaulting.ValidateDefaults(ctx, nil, s, false, true)
	if err == nil && len(faults) > 0 {
		err = fmt.Errorf("the field does not admit it: %s", strings.Replace(faults[0].ErrorBody(), " in body", "it", 1))
	}
	return n.defaultMarker.wrap(err)
}

func (v *verifier) verifyRules(n *node, s *structural.Structural, at setting) error {
	if len(n.rules) == 0 {
		return nil
	}
	first := n.rules[0]
	if !n.isTyped() {
		return first.errorf("%s cannot be evaluated, because CEL does not see a Value or a ListValue, nor a list or a map of them", first.subject)
	}
	results, err := cel.Compile(s, model.SchemaDeclType(s, false), celconfig.PerCallLimit,
		environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()), cel.StoredExpressionsEnvLoader())
	if err != nil {
		return first.errorf("%s: %w", first.subject, err)
	}
	for i, result := range results {
		if err := v.verifyRule(n.rules[i], result, s, at); err != nil {
			return n.rules[i].errorf("%s %w", n.rules[i].subject, err)
		}
	}
	return nil
}

func (v *verifier) verifyRule(r rule, result cel.CompilationResult, s *structural.Structural, at setting) error {
	if math.IsInf(at.copies, 1) {
		at.copies = float64(result.MaxCardinality)
	}
	cost, messageCost := float64(result.MaxCost)*at.copies, float64(result.MessageExpressionMaxCost)
	v.spent += cost + messageCost
	switch {
	case result.Error != nil:
		return fmt.Errorf("is not valid: %s", result.Error.Detail)
	case result.MessageExpressionError != nil:
		return fmt.Errorf("is not valid: %s", result.MessageExpressionError.Detail)
	case max(cost, messageCost) > ruleBudget:
		return fmt.Errorf("could cost %.1f times what the API server allows; %s", max(cost, messageCost)/ruleBudget, costAdvice)
	case v.spent > schemaBudget:
		return errors.New("and those before it could cost more than the API server allows; " + costAdvice)
	case result.UsesOldSelf && at.unpaired:
		return errors.New("uses oldSelf within a list that is not +listType=map")
	case r.OptionalOldSelf != nil && !result.UsesOldSelf:
		return errors.New("has optionalOldSelf, but does not use oldSelf")
	case r.FieldPath != "":
		if _, _, err := cel.ValidFieldPath(r.FieldPath, s); err != nil {
			return fmt.Errorf("has a fieldPath that %w", err)
		}
	}
	return nil
}

func (n *node) structural() (*structural.Structural, error) {
	var internal apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(n.render(), &internal, nil); err != nil {
		return nil, err
	}
	return structural.NewStructural(&internal)
}

// admits reports whether a value passes the node's schema, rules aside.
func (n *node) admits(value apiextensionsv1.JSON) bool {
	var decoded any
	s, err := n.structural()
	return err == nil && json.Unmarshal(value.Raw, &decoded) == nil &&
		validation.NewSchemaValidatorFromOpenAPI(s.ToKubeOpenAPI()).Validate(decoded).IsValid()
}
