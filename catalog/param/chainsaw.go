package param

import (
	"cmp"
	"strings"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
)

const chainsawVersion = "chainsaw.kyverno.io/v1alpha1"

// Assertion is one of Chainsaw's assert and error operations.
type Assertion struct {
	Step string `json:"step,omitempty"`
	// Forbid makes it an error operation, which holds if nothing matches.
	Forbid bool `json:"forbid,omitempty"`
	// Timeout, if set, ends the wait before the check's budget does.
	Timeout plan.Seconds `json:"timeout,omitempty"`
	Resource
	Labels map[string]string `json:"labels,omitempty"`
	// Pattern is the partial object, less what selects it.
	Pattern map[string]any `json:"pattern,omitempty"`
}

// The part of Chainsaw's Test that is supported. Decoding refuses every other field.
type (
	chainsawTest struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Name        string            `json:"name"`
			Labels      map[string]string `json:"labels"`
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
		Spec struct {
			Description string           `json:"description"`
			Timeouts    chainsawTimeouts `json:"timeouts"`
			Steps       []chainsawStep   `json:"steps"`
		} `json:"spec"`
	}
	chainsawTimeouts struct {
		Assert recipe.Duration `json:"assert"`
		Error  recipe.Duration `json:"error"`
	}
	chainsawStep struct {
		Name        string           `json:"name"`
		Description string           `json:"description"`
		Try         []*yamltree.Node `json:"try"`
	}
	chainsawOperation struct {
		Description string         `json:"description"`
		Assert      *chainsawCheck `json:"assert"`
		Error       *chainsawCheck `json:"error"`
	}
	chainsawCheck struct {
		Resource *yamltree.Node  `json:"resource"`
		Timeout  recipe.Duration `json:"timeout"`
	}
)

// Assertions reads a list whose items are Tests, single operations, partial objects, or YAML text that holds those.
func Assertions(node *yamltree.Node, messages *yamltree.Messages) []Assertion {
	var items []*yamltree.Node
	if !yamltree.Decode(node, &items, messages) {
		return nil
	}
	var all []Assertion
	for _, item := range items {
		if item.Kind == yamltree.Scalar {
			all = append(all, readText(item, messages)...)
		} else {
			all = append(all, readDocument(item, messages)...)
		}
	}
	return all
}

func readText(text *yamltree.Node, messages *yamltree.Messages) []Assertion {
	documents, mistakes := yamltree.Read("", []byte(text.Text))
	if len(documents)+len(mistakes) == 0 {
		messages.Errorf(text, "this text holds no assertion; remove it")
	}
	var inner yamltree.Messages
	var all []Assertion
	for _, document := range documents {
		all = append(all, readDocument(document, &inner)...)
	}
	for _, mistake := range append(mistakes, inner.Errors()...) {
		messages.Errorf(text, "on line %d of this text: %s", mistake.Line, mistake.Text)
	}
	return all
}

func readDocument(node *yamltree.Node, messages *yamltree.Messages) []Assertion {
	switch {
	case strings.HasPrefix(node.At("apiVersion").Text, "chainsaw.kyverno.io/"):
		return readTest(node, messages)
	case node.Has("kind"):
		return []Assertion{readResource(node, messages)}
	}
	return readOperation(node, "", chainsawTimeouts{}, messages)
}

func readTest(node *yamltree.Node, messages *yamltree.Messages) []Assertion {
	var test chainsawTest
	if !yamltree.Decode(node, &test, messages) {
		return nil
	}
	if test.APIVersion != chainsawVersion || test.Kind != "Test" {
		messages.Errorf(node.At("kind"), "of Chainsaw's kinds, only a Test of %s is supported", chainsawVersion)
	}
	before := messages.Count()
	var all []Assertion
	for _, step := range test.Spec.Steps {
		for _, operation := range step.Try {
			all = append(all, readOperation(operation, step.Name, test.Spec.Timeouts, messages)...)
		}
	}
	if len(all) == 0 && messages.Count() == before && test.Metadata.Annotations["aicr/no-op-check"] != "true" {
		messages.Errorf(node.At("spec", "steps"), "this Test asserts nothing; give it a step with assert or error under try, or remove it")
	}
	return all
}

func readOperation(node *yamltree.Node, step string, timeouts chainsawTimeouts, messages *yamltree.Messages) []Assertion {
	var operation chainsawOperation
	if !yamltree.Decode(node, &operation, messages) {
		return nil
	}
	check, forbid := cmp.Or(operation.Assert, operation.Error), operation.Error != nil
	if check == nil || check.Resource == nil || forbid && operation.Assert != nil {
		messages.Errorf(node, "expected exactly one of assert and error, with a partial object under resource")
		return nil
	}
	timeout := timeouts.Assert
	if forbid {
		timeout = timeouts.Error
	}
	assertion := readResource(check.Resource, messages)
	assertion.Step, assertion.Forbid, assertion.Timeout = step, forbid, plan.Seconds(cmp.Or(check.Timeout, timeout))
	return []Assertion{assertion}
}

func readResource(node *yamltree.Node, messages *yamltree.Messages) Assertion {
	var a Assertion
	meta := node.At("metadata")
	yamltree.Decode(node.Get("apiVersion"), &a.APIVersion, messages)
	yamltree.Decode(node.Get("kind"), &a.Kind, messages)
	yamltree.Decode(node.Get("metadata", "name"), &a.Name, messages)
	yamltree.Decode(node.Get("metadata", "namespace"), &a.Namespace, messages)
	a.APIVersion = cmp.Or(a.APIVersion, namespacedKinds[a.Kind])
	a.validate(node, meta, messages)
	if a.APIVersion == "v1" && a.Kind == "Secret" {
		messages.Errorf(node.At("kind"), "an assertion prints what it finds, so it cannot read a Secret; list the Secret under `resources` to require that it exists")
	}
	pattern := node.Without("apiVersion", "kind")
	if node.Has("metadata") {
		meta = meta.Without("name", "namespace")
		if a.Name == "" && meta.Has("labels") {
			a.Labels, meta = Labels(meta.At("labels"), messages), meta.Without("labels")
		}
		if pattern = pattern.With("metadata", meta); meta.Kind == yamltree.Map && len(meta.Fields) == 0 {
			pattern = pattern.Without("metadata")
		}
	}
	a.Pattern, _ = readPattern(pattern, messages).(map[string]any)
	return a
}
