package loader

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial/seatrial/catalog/param"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// A reader checks a parameter's value, and returns the text that stands for it in a check's settings.
type reader func(*yamltree.Node, *yamltree.Messages) string

// readers holds the types beyond integer, size and text. Their default is YAML, or empty for unset.
var readers = map[string]reader{
	"repository":  readRepository,
	"name":        readName,
	"duration":    readDuration,
	"namespace":   param.Namespace,
	"key":         param.Key,
	"labels":      asJSON(param.Labels),
	"namespaces":  asJSON(param.Namespaces),
	"resources":   asJSON(param.Resources),
	"asserts":     asJSON(param.Assertions),
	"constraints": asJSON(param.Constraints),
	"probes":      asJSON(param.Probes),
}

func typeNames() []string {
	return append([]string{"integer", "size", "text"}, slices.Sorted(maps.Keys(readers))...)
}

func readDuration(node *yamltree.Node, messages *yamltree.Messages) string {
	var duration recipe.Duration
	yamltree.Decode(node, &duration, messages)
	return duration.Or(0).String()
}

func asJSON[T any](read func(*yamltree.Node, *yamltree.Messages) T) reader {
	return func(node *yamltree.Node, messages *yamltree.Messages) string {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false) // so that >= stays readable in the template
		if err := encoder.Encode(read(node, messages)); err != nil {
			messages.Errorf(node, "%v", err)
		}
		return strings.TrimSpace(text.String())
	}
}

// fromDefault reads a parameter's default as it would a recipe's value.
func (read reader) fromDefault(text string) (string, error) {
	documents, mistakes := yamltree.Read("default", []byte(text))
	if mistakes != nil {
		return "", mistakes
	}
	if len(documents) == 0 {
		return "", nil
	}
	var messages yamltree.Messages
	value := read(documents[0], &messages)
	if messages.Count() > 0 {
		return "", messages.Errors()
	}
	return value, nil
}

// readRepository never quotes the URL, which may hold a password.
func readRepository(node *yamltree.Node, messages *yamltree.Messages) string {
	var text string
	if node.Kind != yamltree.Scalar {
		yamltree.Decode(node, &text, messages)
		return ""
	}
	address, err := url.Parse(node.Text)
	switch {
	case err != nil || address.Host == "" || !slices.Contains([]string{"https", "http", "ssh", "git"}, address.Scheme):
		messages.Errorf(node, "expected the URL of a git repository, starting with https://, http://, ssh:// or git://")
	case holdsCredentials(address):
		messages.Errorf(node, "this URL holds credentials, which would be written into the template; remove them, and put them in the Secret that sourceSecret names")
	default:
		return node.Text
	}
	return ""
}

// holdsCredentials takes a lone user name for a token, except under ssh, where it is an account.
func holdsCredentials(address *url.URL) bool {
	_, hasPassword := address.User.Password()
	return hasPassword || (address.User != nil && address.Scheme != "ssh") || address.RawQuery != "" || address.Fragment != ""
}

func readName(node *yamltree.Node, messages *yamltree.Messages) string {
	var name string
	if yamltree.Decode(node, &name, messages) && len(validation.IsDNS1123Subdomain(name)) > 0 {
		messages.Errorf(node, "expected the name of a Kubernetes object: lower-case letters, digits, '-' and '.'")
	}
	return name
}
