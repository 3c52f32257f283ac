package loader

import (
	"regexp"
	"strings"

	"github.com/seatrial/seatrial/internal/yamltree"
)

var placeholder = regexp.MustCompile(`\$\{\w+\}`)

// Substitute fills in ${name} in the scalars of built-in layers, from the first map that has it. What the user wrote is never touched.
func Substitute(settings *yamltree.Node, values ...map[string]string) *yamltree.Node {
	return settings.MapScalars(func(scalar *yamltree.Node) *yamltree.Node {
		if !scalar.Layer.BuiltIn || !strings.Contains(scalar.Text, "${") {
			return scalar
		}
		filled := *scalar
		filled.Text = placeholder.ReplaceAllStringFunc(scalar.Text, func(found string) string {
			for _, each := range values {
				if value, known := each[found[2:len(found)-1]]; known {
					return value
				}
			}
			return found
		})
		return &filled
	})
}
