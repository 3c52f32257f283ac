package convert

import (
	"regexp"
	"slices"

	"github.com/seatrial/seatrial/internal/yamltree"
)

var secretName = regexp.MustCompile(`(?i)(password|passwd|secret|token|credentials?|.key)$|password|secret[-_]?(key|access|value)`)

const looksSecret = "this looks like a secret, so it is kept from the validators' input"

var urlWithLogin = regexp.MustCompile(`://[^/\s]+@`)

// withoutSecrets keeps a chart's passwords out of the template, which many may read.
func (r *resolved) withoutSecrets(node *yamltree.Node) *yamltree.Node {
	kept := *node
	kept.Items, kept.Fields = nil, nil
	for _, item := range node.Items {
		if urlWithLogin.MatchString(item.Text) {
			r.messages.Noticef(item, looksSecret)
		} else {
			kept.Items = append(kept.Items, r.withoutSecrets(item))
		}
	}
	for _, field := range node.Fields {
		named := secretName.MatchString(field.Key) || field.Key == "value" && secretName.MatchString(textOf(node.Get("name")))
		if (named || urlWithLogin.MatchString(field.Value.Text)) && !slices.Contains([]string{"true", "false"}, field.Value.Text) && given(field.Value) != nil {
			r.messages.Noticef(field.Value, looksSecret)
			continue
		}
		field.Value = r.withoutSecrets(field.Value)
		kept.Fields = append(kept.Fields, field)
	}
	return &kept
}
