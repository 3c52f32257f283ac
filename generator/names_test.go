package generator_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/runner/workload"
)

var (
	longStem = strings.Repeat("n", compile.MaxNameLength-1)
	// oddNames are valid, and like our own, like other YAML types, or like one another once cut or joined.
	oddNames = append(strings.Fields(`main rack finish verdict start discover capture teardown-only check setup teardown fleet
		a b a-b b-c a-b-c a--b check-a setup-a teardown-a 1st 123 0755 1e3 true null yes n succeeded item`), longStem+"1", longStem+"2")
	badNames = []string{"", "A", "a_b", "a.b", "-a", "a-", "a b", "é", "a\n", "{{x}}", longStem + "12"}
)

func quoted(text string) string {
	encoded, _ := json.Marshal(text) // text
	return string(encoded)
}

func namedRecipe(recipe, namespace string, steps []string) string {
	for i := range steps {
		steps[i] = "image: busybox, command: [run], name: " + quoted(steps[i])
	}
	return fmt.Sprintf(`
apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: %s, namespace: %s}
spec:
  gpu: gb300
  schedule: {cron: "0 2 * * *"}
  setup: [{%s}, {%s}]
  checks: [{%s, scope: once}, {%s, scope: node}, {%s, scope: rack}, {%s, scope: fleet}]
  teardown: [{%s}, {%s}]
`, quoted(recipe), quoted(namespace), steps[0], steps[1], steps[2], steps[3], steps[4], steps[5], steps[6], steps[7])
}

func TestNamesAreValidAndDistinctOrRefused(t *testing.T) {
	roles := []plan.Role{plan.RoleSetup, plan.RoleSetup, plan.RoleCheck, plan.RoleCheck, plan.RoleCheck, plan.RoleCheck, plan.RoleTeardown, plan.RoleTeardown}
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 1))
		recipe, namespace := pick(random, oddNames...), pick(random, oddNames...)
		var steps []string
		for _, i := range random.Perm(len(oddNames))[:len(roles)] {
			steps = append(steps, oddNames[i])
		}
		result, err := generateText(namedRecipe(recipe, namespace, append([]string{}, steps...)))
		require.NoError(t, err)
		template := acceptedByArgo(t, result.Files[0].Data)
		require.Equal(t, []string{recipe, namespace, recipe}, []string{template.Name, template.Namespace, template.Labels[plan.LabelRecipe]})
		require.Empty(t, validation.IsValidLabelValue(recipe+"-1798761600"), "the name of a scheduled run")

		seen := map[string]bool{}
		for _, each := range template.Spec.Templates {
			require.Empty(t, validation.IsDNS1035Label(each.Name))
			require.False(t, seen[each.Name], each.Name)
			seen[each.Name] = true
		}
		for i, name := range steps {
			require.Equal(t, name, stepOf(t, template.GetTemplateByName(roles[i].Template(name))).Name)
		}

		from, to := random.IntN(len(steps)), random.IntN(len(steps))
		if steps[to] = steps[from]; from == to || seed%2 == 0 {
			steps[to] = pick(random, badNames...)
		}
		_, err = generateText(namedRecipe(recipe, namespace, steps))
		require.Error(t, err)
		require.Regexp(t, `^recipe.yaml:\d+:\d+: .*(is not a valid name|a name is required|is already taken)`, err.Error())
	}
}

func TestEveryOtherNameIsChecked(t *testing.T) {
	const check = "checks: [{name: c, scope: once, image: busybox, command: [run], %s}]"
	inSpec := func(field string) string { return field + ", " + fmt.Sprintf(check, "retries: 1") }
	inCheck := func(field string) string { return fmt.Sprintf(check, field) }
	for spec, taken := range map[string][]string{
		inCheck("volumes: [{name: NAME, emptyDir: {}}]"):                 {"seatrial-agent", "a.b"},
		inCheck("volumes: [{name: v, secret: {secretName: NAME}}]"):      nil,
		inCheck("initContainers: [{name: NAME, image: busybox}]"):        {"seatrial-install", workload.Container},
		inCheck("env: {NAME: x}"):                                        {"SEATRIAL_RUN", agent.EnvIndex, "1A"},
		inCheck("envFrom: [{secretRef: {name: NAME}}]"):                  nil,
		inCheck("labels: {NAME: x}"):                                     {workload.LabelCheck, "job-name", "controller-uid", "batch.kubernetes.io/job-name"},
		inCheck("annotations: {NAME: x}"):                                {"seatrial.dev/file-0"},
		inCheck("imagePullSecrets: [{name: NAME}]"):                      nil,
		inCheck("serviceAccountName: NAME"):                              nil,
		inCheck("priorityClassName: NAME"):                               nil,
		inSpec("runner: {serviceAccountName: NAME}"):                     nil,
		inSpec("runner: {nodeSelector: {NAME: x}}"):                      nil,
		inSpec("results: {webhookSecret: NAME}"):                         nil,
		inSpec("outliers: {baseline: NAME}"):                             {longStem + "12"},
		inSpec("target: {nodes: [NAME]}"):                                {"a,b"},
		inSpec("target: {rackLabel: NAME}"):                              {"a/b/c"},
		inSpec("target: {kubeconfigSecret: NAME}"):                       nil,
		inSpec("teardown: [{name: NAME, image: busybox, command: [x]}]"): {"only"},
	} {
		generate := func(name string) error {
			_, err := generateText("apiVersion: seatrial.dev/v1\nkind: Recipe\nmetadata: {name: r}\nspec: {" + strings.Replace(spec, "NAME", quoted(name), 1) + "}")
			return err
		}
		require.NoError(t, generate("main"), spec)
		for _, name := range append(taken, "a b", "é", "{{x}}", "a\n") {
			require.ErrorContains(t, generate(name), "recipe.yaml:4:", "%q in %s", name, spec)
		}
	}
}
