package convert

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/yamltree"
)

var release = regexp.MustCompile(`^v?(\d+\.\d+\.\d+)$`)

// validator runs a check from AICR's own image.
func (r *resolved) validator(l listing) {
	r.validators = append(r.validators, l.at.Text)
	if r.inputs == nil {
		r.inputs = r.validatorInputs()
	}
	out := check{At: l.at, Name: l.name, Use: "aicr-validator", With: with{Check: l.name, Phase: l.phaseName}, Settings: Settings{
		Timeout: plain(l.at, (l.timeout + plan.WindDown).String()), Files: r.inputs, ServiceAccountName: text(l.at, r.ValidatorServiceAccount),
	}}
	if version := release.FindStringSubmatch(textOf(r.Metadata.Get("version"))); version != nil {
		out.With.Version = "v" + version[1]
	} else {
		r.messages.Noticef(r.document.At("metadata", "version"), "this names no release of AICR, so its validators run at the tag latest; pin with.version in the converted recipe")
	}
	for _, constraint := range l.phase.Constraints {
		if l.phaseName == "conformance" || strings.HasPrefix(l.name, "inference-") && strings.HasPrefix(textOf(constraint.Get("name")), "inference-") {
			r.used[constraint] = true
		}
	}
	r.follow(out)
}

func (r *resolved) requireAccount() {
	if len(r.validators) == 0 {
		return
	}
	list, at := strings.Join(r.validators, ", "), r.document.At("validation")
	if r.ValidatorServiceAccount == "" {
		r.messages.Errorf(at, "AICR's own images run %s, and AICR gives them cluster-admin; name their account with --validator-service-account, or remove them", list)
		return
	}
	r.messages.Noticef(at, "AICR's own images run %s, with an empty snapshot; whoever may create pods in the namespace gains the rights of %s", list, r.ValidatorServiceAccount)
}

// validatorInputs writes the files that AICR mounts.
func (r *resolved) validatorInputs() *yamltree.Node {
	at := r.document
	components := &yamltree.Node{Origin: at.Origin, Kind: yamltree.List}
	for _, component := range r.Components {
		// Only expected-resources reads the asserts, and a source may hold a password.
		components.Items = append(components.Items, r.withoutSecrets(component.Without("healthCheckAsserts", "source")))
	}
	snapshotVersion := strings.NewReplacer("v1alpha3", "v1alpha2", "v1beta2", "v1").Replace(r.APIVersion)
	snapshot := mapping(at, "apiVersion", snapshotVersion, "kind", "Snapshot").With("measurements", &yamltree.Node{Kind: yamltree.List})
	input := treeOf(struct {
		APIVersion  string           `json:"apiVersion"`
		Kind        string           `json:"kind"`
		Config      *yamltree.Node   `json:"config"`
		Criteria    *yamltree.Node   `json:"criteria"`
		Constraints []*yamltree.Node `json:"constraints"`
		Components  *yamltree.Node   `json:"componentRefs"`
	}{"validator.nvidia.com/v1alpha1", "ValidationInput", cmp.Or(at.Get("validation"), mapping(at)), r.Criteria, r.Constraints, components}, at)

	files := mapping(at)
	add := func(path string, content *yamltree.Node) {
		written, err := marshal(content)
		if err != nil {
			r.messages.Errorf(at, "%v", err)
		}
		files = files.With(path, text(at, written))
	}
	add("/data/snapshot/snapshot.yaml", snapshot)
	add("/data/validation/validation.yaml", input)
	if r.isEarly() {
		add("/data/recipe/recipe.yaml", at.Without("deploymentOrder").With("componentRefs", components))
	}
	return files
}
