package access

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"

	"sluice/internal/fault"
	"sluice/internal/store"
	"sluice/policies"
)

const (
	restrictionPackage = "data.sluice.restrictions"
	restrictionTimeout = time.Second
)

// Decision is a policy's answer.
type Decision struct {
	Allowed bool   `json:"allowed"`
	Reason  string `json:"reason"`
}

// question is the policies' input.
type question struct {
	Principal store.Identity     `json:"principal"`
	Privilege Privilege          `json:"privilege"`
	Object    store.Ref          `json:"object"`
	Chain     []store.Protection `json:"chain"`
	Reserved  bool               `json:"reserved"`
}

// policy evaluates the built-in Rego, and each restriction apart from it and
// from the others, so that a restriction can do nothing but deny.
type policy struct {
	builtIn  rego.PreparedEvalQuery
	compiled sync.Map // store.Restriction to rego.PreparedEvalQuery
}

func newPolicy(ctx context.Context) (*policy, error) {
	query, err := rego.New(rego.Query("data.sluice.access.decision"), rego.Module("access.rego", policies.Access)).PrepareForEval(ctx)
	if err != nil {
		return nil, fmt.Errorf("compile the access policy: %w", err)
	}
	return &policy{builtIn: query}, nil
}

func (p *policy) decide(ctx context.Context, q question, restrictions []store.Restriction) (Decision, error) {
	input, err := ast.InterfaceToValue(q)
	if err != nil {
		return Decision{}, fmt.Errorf("evaluate the access policy: %w", err)
	}
	results, err := p.builtIn.Eval(ctx, rego.EvalParsedInput(input))
	if err != nil {
		return Decision{}, fmt.Errorf("evaluate the access policy: %w", err)
	}
	answer, _ := rego.ResultValue[map[string]any](results)
	decision := Decision{Allowed: answer["allow"] == true, Reason: fmt.Sprint(answer["reason"])}
	// Administrators must stay able to remove a restriction that denies too much.
	if !decision.Allowed || q.Privilege == Administer {
		return decision, nil
	}
	for _, restriction := range restrictions {
		switch denials, err := p.denials(ctx, restriction, input); {
		case err != nil:
			return Decision{Reason: fmt.Sprintf("restriction %s failed: %v", restriction.Name, err)}, ctx.Err()
		case len(denials) > 0:
			return Decision{Reason: fmt.Sprintf("restriction %s: %v", restriction.Name, denials[0])}, nil
		}
	}
	return decision, nil
}

func (p *policy) denials(ctx context.Context, restriction store.Restriction, input ast.Value) ([]any, error) {
	query, err := p.compile(ctx, restriction)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, restrictionTimeout)
	defer cancel()
	results, err := query.Eval(ctx, rego.EvalParsedInput(input))
	if err != nil {
		return nil, err
	}
	denials, ok := rego.ResultValue[[]any](results)
	if !ok {
		return nil, errors.New("deny is not a set")
	}
	return denials, nil
}

func (p *policy) compile(ctx context.Context, restriction store.Restriction) (rego.PreparedEvalQuery, error) {
	if query, ok := p.compiled.Load(restriction); ok {
		return query.(rego.PreparedEvalQuery), nil
	}
	module, err := ast.ParseModule(restriction.Name, restriction.Rego)
	if err != nil {
		return rego.PreparedEvalQuery{}, fault.As(fault.User, err)
	}
	isDeny := func(rule *ast.Rule) bool {
		return rule.Head.Ref().String() == "deny" && rule.Head.RuleKind() == ast.MultiValue
	}
	if module == nil || module.Package.Path.String() != restrictionPackage || !slices.ContainsFunc(module.Rules, isDeny) {
		return rego.PreparedEvalQuery{}, fault.Userf(
			"a restriction starts with `package sluice.restrictions` and has rules of the form `deny contains \"why\" if { ... }`")
	}
	query, err := rego.New(rego.Query(restrictionPackage+".deny"), rego.ParsedModule(module),
		rego.Capabilities(offline()), rego.StrictBuiltinErrors(true)).PrepareForEval(ctx)
	if err != nil {
		return query, fault.As(fault.User, err)
	}
	p.compiled.Store(restriction, query)
	return query, nil
}

// offline is Rego without the network and the service's environment.
func offline() *ast.Capabilities {
	capabilities := ast.CapabilitiesForThisVersion()
	capabilities.AllowNet = []string{}
	capabilities.Builtins = slices.DeleteFunc(capabilities.Builtins, func(b *ast.Builtin) bool {
		return b.Nondeterministic && b.Name != ast.NowNanos.Name
	})
	return capabilities
}
