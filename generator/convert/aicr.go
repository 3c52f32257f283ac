package convert

import (
	"cmp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/catalog/param"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
)

var aicrVersions = []string{
	"eidos.nvidia.com/v1alpha1", "aicr.nvidia.com/v1alpha1", "aicr.run/v1alpha2", "aicr.run/v1alpha3", "aicr.run/v1", "aicr.run/v1beta2",
}

type recipeResult struct {
	APIVersion      string           `json:"apiVersion"`
	Kind            string           `json:"kind"`
	Metadata        *yamltree.Node   `json:"metadata"`
	Criteria        *yamltree.Node   `json:"criteria"`
	Constraints     []*yamltree.Node `json:"constraints"`
	Components      []*yamltree.Node `json:"componentRefs"`
	DeploymentOrder *yamltree.Node   `json:"deploymentOrder"`
	Configuration   *yamltree.Node   `json:"configuration"`
	Validation      struct {
		Readiness   phase `json:"readiness"`
		Deployment  phase `json:"deployment"`
		Conformance phase `json:"conformance"`
		Performance phase `json:"performance"`
	} `json:"validation"`
}

type phase struct {
	Checks         []*yamltree.Node `json:"checks"`
	Constraints    []*yamltree.Node `json:"constraints"`
	Timeout        *yamltree.Node   `json:"timeout"`
	NodeSelection  *yamltree.Node   `json:"nodeSelection"`
	Infrastructure *yamltree.Node   `json:"infrastructure"`
}

// resolved is an AICR recipe while it is being converted.
type resolved struct {
	*converter
	recipeResult
	document *yamltree.Node
	// gates are the checks of the API that every later check waits for.
	gates []string
	// used holds the constraints that a check has taken.
	used map[*yamltree.Node]bool
	// inputs are the files of AICR's validators, made when the first needs them.
	inputs     *yamltree.Node
	validators []string
}

func (c *converter) aicr(document *yamltree.Node) {
	switch kind := strings.ToLower(textOf(document.Get("kind"))); {
	case kind == "recipemetadata" || kind == "recipemixin":
		c.messages.Errorf(document.At("kind"), "this is an AICR overlay, not a resolved recipe, so it lacks the checks and components that it inherits; give the RecipeResult that `aicr recipe` prints")
		return
	case kind != "reciperesult":
		c.messages.Errorf(document.At("kind"), "of AICR's kinds only RecipeResult can be converted; `aicr recipe` prints one")
		return
	case !slices.Contains(aicrVersions, document.At("apiVersion").Text):
		c.messages.Errorf(document.At("apiVersion"), "%s", yamltree.Unknown("apiVersion", document.At("apiVersion").Text, aicrVersions))
		return
	}
	r := &resolved{converter: c, document: document, used: map[*yamltree.Node]bool{}}
	if !yamltree.Decode(document, &r.recipeResult, c.messages) {
		return
	}
	r.metadata()
	r.criteria()
	r.fabric()
	r.components()
	r.readiness()
	r.phase("readiness", r.Validation.Readiness)
	r.phase("deployment", r.Validation.Deployment)
	r.phase("conformance", r.Validation.Conformance)
	r.phase("performance", r.Validation.Performance)
	r.requireAccount()
}

func (r *resolved) metadata() {
	name := text(r.document, "aicr")
	if overlays := read[[]*yamltree.Node](r.converter, r.Metadata.Get("appliedOverlays")); len(overlays) > 0 {
		name = cmp.Or(overlays[len(overlays)-1], name)
	}
	r.setName(name)
	r.noteOthers(r.Metadata, "these record how the recipe was made, and are not checked", "version", "appliedOverlays")
	r.note(given(r.DeploymentOrder), "nothing is installed, so the order is not used")
	r.note(given(r.Configuration), "this shapes what AICR installs, and is not checked")
}

var platformOf = map[string]string{
	"eks": "aws", "gke": "gcp", "aks": "azure", "oke": "oci", "lke": "akamai", "mistral": "mistral", "togetherai": "togetherai",
}

func (r *resolved) criteria() {
	criteria := r.Criteria
	for key, value := range read[map[string]string](r.converter, criteria) {
		if value == "any" || value == "" || value == "0" {
			criteria = criteria.Without(key)
		}
	}
	switch service := criteria.Get("service"); textOf(service) {
	case "":
	case "kind", "bcm", "generic", "k0s", "mk8s", "nvke", "ocp", "rke2":
		r.out.Spec.Platform = string(recipe.OnPrem)
	case "metal3":
		r.out.Spec.Platform = string(recipe.OnPrem)
		r.messages.Noticef(service, metal3Notice)
	default:
		r.out.Spec.Platform = platformOf[service.Text]
		if r.out.Spec.Platform == "" {
			r.messages.Noticef(service, "no platform is built in for %.60q, so it is left to --platform or to detection", service.Text)
		}
	}
	if accelerator := criteria.Get("accelerator"); accelerator != nil {
		r.setGPU(accelerator, strings.ReplaceAll(accelerator.Text, "-", ""))
	}
	r.noteOthers(criteria, "these only chose the overlays, and are not checked", "service", "accelerator")
}

// fabric is that of the selected profile, or that of AWS's RoCE driver, since EFA is the default there.
func (r *resolved) fabric() {
	fabric := given(r.Metadata.Get("selectedProfile", "fabric"))
	if fabric == nil && r.enabled("aws-net-dra") {
		fabric = text(r.document.At("componentRefs"), "roce")
	}
	r.setFabric(fabric)
}

// readiness gates everything, as in AICR.
func (r *resolved) readiness() {
	out := check{At: r.document.At("constraints"), Name: "readiness", Use: "constraints"}
	for _, constraint := range slices.Concat(r.Constraints, r.Validation.Readiness.Constraints) {
		r.used[constraint] = true
		if name := textOf(constraint.Get("name")); param.IsAICRName(name) {
			out.With.Constraints = append(out.With.Constraints, r.versionConstraint(constraint))
		} else {
			r.unknown(constraint.At("name"), "constraint", name, param.AICRNames())
		}
	}
	if len(out.With.Constraints) > 0 {
		r.gate(out)
	}
}

func (r *resolved) versionConstraint(constraint *yamltree.Node) *yamltree.Node {
	r.note(constraint.Get("unit"), "a version has no unit, so this is left out")
	if severity := constraint.Get("severity"); textOf(severity) == "warning" {
		r.messages.Noticef(severity, "if this does not hold the check passes with a note, where AICR may stop")
	}
	return constraint.Without("unit")
}

// gate adds a check of the API. Such checks run side by side, once readiness has passed.
func (r *resolved) gate(out check) {
	if slices.Contains(r.gates, "readiness") {
		out.Needs = []string{"readiness"}
	}
	r.gates = append(r.gates, out.name())
	r.addCheck(out)
}

// follow adds a check that waits for every gate.
func (r *resolved) follow(out check) {
	out.Needs = r.gates
	r.addCheck(out)
}

func (r *resolved) components() {
	if len(r.Components) == 0 {
		return
	}
	at := r.document.At("componentRefs")
	r.messages.Noticef(at, "nothing is installed, and charts, versions and values are not compared with the cluster")
	if !slices.ContainsFunc(r.Validation.Deployment.Checks, func(n *yamltree.Node) bool { return n.Text == "expected-resources" }) {
		r.messages.Noticef(at, "namespaces, expected resources and asserts are not checked, since validation.deployment does not list expected-resources")
	}
	for _, component := range r.Components {
		read[map[string]*yamltree.Node](r.converter, component)
		if isDisabled(component) {
			r.messages.Noticef(component, "%.60q is disabled, so it is not checked", textOf(component.Get("name")))
		}
		r.noteOthers(component, "unknown, and not checked", "name", "type", "source", "namespace", "chart", "version", "tag", "path", "valuesFile",
			"overrides", "patches", "manifestFiles", "preManifestFiles", "cleanup", "dependencyRefs", "expectedResources", "healthCheckAsserts", "healthCheckSkip")
	}
}

func isDisabled(component *yamltree.Node) bool {
	return slices.ContainsFunc([]string{"enabled", "install"}, func(key string) bool {
		value := component.Get("overrides", key)
		return value != nil && !value.Quoted && strings.EqualFold(value.Text, "false")
	})
}

func (r *resolved) enabled(names ...string) bool {
	return slices.ContainsFunc(r.Components, func(c *yamltree.Node) bool { return !isDisabled(c) && slices.Contains(names, textOf(c.Get("name"))) })
}

// isEarly reports a recipe from the time when validators may still have read the recipe itself.
func (r *resolved) isEarly() bool { return !strings.HasPrefix(r.APIVersion, "aicr.run/") }
