package compile

import (
	_ "crypto/sha256" // for the digests of images
	_ "crypto/sha512"
	"fmt"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// MaxNameLength leaves room in Kubernetes' 63 characters for what Argo and the runner append.
const MaxNameLength = 40

// syntax is a rule for a piece of text, with its description in plainer words than Kubernetes' own.
type syntax struct {
	what, rule string
	accepts    func(string) bool
}

func (s syntax) problem(text string) string {
	if s.accepts(text) {
		return ""
	}
	return fmt.Sprintf("%.80q is not a valid %s: use %s", text, s.what, s.rule)
}

func passes(validate func(string) []string) func(string) bool {
	return func(text string) bool { return len(validate(text)) == 0 }
}

const dnsRule = "lower-case letters, digits and '-', with a letter or digit at each end"

var (
	shortName = syntax{"name", fmt.Sprintf("at most %d %s", MaxNameLength, dnsRule), func(text string) bool {
		return len(text) <= MaxNameLength && dnsLabel.accepts(text)
	}}
	dnsLabel   = syntax{"name", "at most 63 " + dnsRule, passes(validation.IsDNS1123Label)}
	objectName = syntax{"name", "at most 253 lower-case letters, digits, '-' and '.', with a letter or digit at each end", passes(validation.IsDNS1123Subdomain)}
	labelKey   = syntax{"key", "an optional DNS prefix and '/', then at most 63 letters, digits, '-', '_' and '.'", passes(validation.IsQualifiedName)}
	labelValue = syntax{"label value", "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end", passes(validation.IsValidLabelValue)}
	envName    = syntax{"variable name", "letters, digits, '_', '-' and '.', and no digit first", passes(validation.IsEnvVarName)}
	dataKey    = syntax{"key", "letters, digits, '-', '_' and '.'", passes(validation.IsConfigMapKey)}

	extendedResource = syntax{"extended resource", "a prefix outside kubernetes.io, '/', and at most 63 characters, as in rdma/ib", func(text string) bool {
		// Kubernetes also checks the name that a quota would know the resource by.
		return strings.Contains(text, "/") && !strings.Contains(text, "kubernetes.io/") &&
			!strings.HasPrefix(text, "requests.") && labelKey.accepts(text) && labelKey.accepts("requests."+text)
	}}

	registryPrefix = syntax{"registry", "a host and an optional path, with no scheme, as in mirror.example.com:5000/gpu", func(text string) bool {
		image := strings.TrimSuffix(text, "/") + "/image"
		return withoutRegistry(image) != image && imageReference.accepts(image)
	}}
	networkName = syntax{"network", "NAME or NAMESPACE/NAME of a NetworkAttachmentDefinition", passes(validation.IsQualifiedName)}

	// The kubelet reads an image's name with this same function.
	imageReference = syntax{"image", "[registry/]repository[:tag][@digest], with the repository in lower case", func(text string) bool {
		_, err := reference.ParseNormalizedNamed(text)
		return err == nil
	}}
)

func (c *compiler) require(rule syntax, at *yamltree.Node, text string) {
	if problem := rule.problem(text); problem != "" {
		c.messages.Errorf(at, "%s", problem)
	}
}

func (c *compiler) optional(rule syntax, at *yamltree.Node, text string) {
	if text != "" {
		c.require(rule, at, text)
	}
}

// inRange accepts an unset number.
func (c *compiler) inRange(at *yamltree.Node, number *int, lowest, highest int) bool {
	fits := number == nil || *number >= lowest && *number <= highest
	if !fits {
		c.messages.Errorf(at, "expected a number from %d to %d, found %d", lowest, highest, *number)
	}
	return fits
}

// oneOf checks a word of a Kubernetes type, where case matters. It accepts an absent or empty one.
func (c *compiler) oneOf(value *yamltree.Node, what string, choices ...string) {
	if value != nil && value.Text != "" && !slices.Contains(choices, value.Text) {
		c.messages.Errorf(value, "%s", yamltree.Unknown(what, value.Text, choices))
	}
}

// exactlyOne checks a union of a Kubernetes type, such as the source of a volume.
func (c *compiler) exactlyOne(union *yamltree.Node, examples string) {
	set := 0
	for _, field := range union.Fields {
		if field.Value.Kind != yamltree.Null {
			set++
		}
	}
	if set != 1 {
		c.messages.Errorf(union, "expected exactly one source, such as %s; found %d", examples, set)
	}
}
