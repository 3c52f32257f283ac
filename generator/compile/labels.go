package compile

import (
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// Keys with these prefixes belong to the controllers that find a run's pods by them.
var reservedKeyPrefixes = []string{"seatrial.dev/", "workflows.argoproj.io/", "batch.kubernetes.io/"}

// validateLabels checks labels or a selector of them.
func (c *compiler) validateLabels(labels *yamltree.Node) {
	for _, field := range labels.Entries() {
		c.validateKey(field, field.Key)
		c.require(labelValue, field.Value, field.Value.Text)
	}
}

// validateOwnLabels checks labels that are put on an object.
func (c *compiler) validateOwnLabels(labels *yamltree.Node) {
	c.validateLabels(labels)
	c.refuseReservedKeys(labels)
}

func (c *compiler) validateAnnotations(at *yamltree.Node, annotations map[string]string) {
	for _, field := range at.Entries() {
		c.validateKey(field, strings.ToLower(field.Key))
	}
	c.refuseReservedKeys(at)
	if err := apivalidation.ValidateAnnotationsSize(annotations); err != nil {
		c.messages.Errorf(at, "%v", err)
	}
}

func (c *compiler) validateKey(field yamltree.Field, key string) {
	if problem := labelKey.problem(key); problem != "" {
		c.messages.KeyErrorf(field, "%s", problem)
	}
}

func (c *compiler) refuseReservedKeys(mapping *yamltree.Node) {
	for _, field := range mapping.Entries() {
		for _, prefix := range reservedKeyPrefixes {
			if strings.HasPrefix(field.Key, prefix) {
				c.messages.KeyErrorf(field, "keys that start with %s are reserved; choose another prefix", prefix)
			}
		}
	}
}
