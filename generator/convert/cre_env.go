package convert

import (
	"cmp"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// env turns Kubernetes' list of variables into the shorter mapping.
func (c *converter) env(list *yamltree.Node) *yamltree.Node {
	if len(read[[]corev1.EnvVar](c, list)) == 0 {
		return nil
	}
	env := yamltree.ByKey(list, "name", c.messages)
	for i, field := range env.Fields {
		value := field.Value.Without("name")
		if !value.Has("valueFrom") {
			value = cmp.Or(value.Get("value"), text(value, ""))
		}
		env.Fields[i].Value = value
	}
	return c.unexpanded(env)
}

var reference = regexp.MustCompile(`\$\$|\$\(([\w.-]+)\)`)

// variablesOf takes every layer together, since one may refer to a variable of another.
func variablesOf(document *yamltree.Node) map[string]bool {
	names := map[string]bool{}
	document.Walk(func(n *yamltree.Node) {
		if env := n.Get("env"); env != nil {
			for _, variable := range env.Items {
				names[textOf(variable.Get("name"))] = true
			}
		}
	})
	return names
}

// unexpanded does the kubelet's work on $$, and refuses a $(NAME) that it would have filled in: a recipe's text stays text.
func (c *converter) unexpanded(node *yamltree.Node) *yamltree.Node {
	if node == nil {
		return nil
	}
	return node.MapScalars(func(scalar *yamltree.Node) *yamltree.Node {
		changed := *scalar
		changed.Text = reference.ReplaceAllStringFunc(scalar.Text, func(found string) string {
			if found == "$$" {
				return "$"
			}
			if name := found[2 : len(found)-1]; c.variables[name] || strings.HasPrefix(name, "NCCL_") || strings.HasPrefix(name, "PET_") || name == "JOB_COMPLETION_INDEX" {
				c.messages.Errorf(scalar, "Kubernetes would fill in %s, but a recipe's text arrives unchanged; write the value, or have a shell read $%s", found, name)
			}
			return found
		})
		return &changed
	})
}

func (c *converter) initContainers(containers []*yamltree.Node) (literal []*yamltree.Node) {
	for _, container := range containers {
		for _, key := range []string{"command", "args", "env"} {
			if container.Has(key) {
				container = container.With(key, c.unexpanded(container.Get(key)))
			}
		}
		literal = append(literal, container)
	}
	return literal
}
