package generator_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/generator"
	"github.com/seatrial/seatrial/internal/plan"
)

const cleanRecipe = `apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: clean}
spec:
  platform: onprem
  gpu: gb300
  checks:
    - name: first
      scope: node
      image: example.com/tool:1
      timeout: 1h30m
      command:
        - |
          echo café 🚀
          exit
    - {name: second, scope: node, image: example.com/tool:1, timeout: 1h30m, command: [run]}
`

func generateText(text string) (*generator.Result, error) {
	return generator.Generate(generator.Options{}, generator.File{Name: "recipe.yaml", Data: []byte(text)})
}

// stepOf decodes what the runner of a template is handed.
func stepOf(t *testing.T, template *wfv1.Template) *plan.Step {
	t.Helper()
	require.NotNil(t, template)
	var task plan.Task
	require.NoError(t, json.Unmarshal([]byte(template.Container.Env[0].Value), &task))
	return task.Step
}

func TestEveryFormOfARecipeGivesTheSameBytes(t *testing.T) {
	want, err := generateText(cleanRecipe)
	require.NoError(t, err)
	first := stepOf(t, acceptedByArgo(t, want.Files[0].Data).GetTemplateByName("check-first"))
	require.Equal(t, []string{"echo café 🚀\nexit\n"}, first.Workload.Command)
	require.EqualValues(t, 5400, first.Clock.Timeout)

	changed := func(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(cleanRecipe) }
	asJSON, err := yaml.YAMLToJSON([]byte(cleanRecipe))
	require.NoError(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(changed("\n", "\r\n"))
	require.NoError(t, err)
	for form, text := range map[string]string{
		"CRLF":            changed("\n", "\r\n"),
		"BOM":             "\ufeff" + cleanRecipe,
		"PowerShell":      utf16,
		"BOM after cat":   "\ufeff# header\n---\n\ufeff" + cleanRecipe,
		"comments":        changed("spec:\n", "# why\nspec: # what\n\n", "gb300", "gb300 # ours"),
		"empty documents": "---\n---\n" + cleanRecipe + "...\n---\n# nothing\n",
		"any case":        changed("onprem", "OnPrem", "gb300", "GB300", "scope: node", "scope: Node"),
		"minutes":         changed("1h30m", "90m"),
		"spaced duration": changed("1h30m", "1h 30m"),
		"merge key":       changed("- name: first", "- &first\n      name: first", "scope: node, image: example.com/tool:1, timeout: 1h30m", "<<: *first"),
		"JSON":            string(asJSON),
		"JSON escapes":    strings.NewReplacer("/", `\/`, "é", `\u00e9`, "🚀", `\ud83d\ude80`, ",", ",\r\n\t").Replace(string(asJSON)),
	} {
		require.NotEqual(t, cleanRecipe, text, form)
		got, err := generateText(text)
		require.NoError(t, err, form)
		require.Equal(t, want, got, form)
	}
}

func TestUnquotedValuesKeepTheirText(t *testing.T) {
	for _, value := range strings.Fields("0755 08 1.10 1e3 0x1F 1_000 12345678901234567890123 true False yes No on OFF y 2026-01-02") {
		result, err := generateText(regexp.MustCompile(`\bV\b`).ReplaceAllString(`
apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: values, labels: {V: V}, annotations: {a: V}}
spec:
  runner: {nodeSelector: {a: V}, tolerations: [{key: a, value: V}]}
  checks:
    - {name: map, scope: once, image: busybox, command: [run, V], env: {A: V}, labels: {a: V}}
    - {name: list, scope: once, image: busybox, command: [run, V], env: [{name: A, value: V}], labels: {a: V}}
`, value))
		require.NoError(t, err, value)
		template := acceptedByArgo(t, result.Files[0].Data)
		got := []string{template.Labels[value], template.Annotations["a"], template.Spec.Tolerations[0].Value}
		for _, name := range []string{"map", "list"} {
			pod := template.GetTemplateByName(fmt.Sprint("check-", name))
			workload := stepOf(t, pod).Workload
			got = append(got, pod.NodeSelector["a"], workload.Command[1], workload.Env["A"], workload.Labels["a"])
		}
		for i, text := range got {
			require.Equal(t, value, text, "place %d", i)
		}
	}
}

func TestTakenNamesPassWhereTheyDoNoHarm(t *testing.T) {
	_, err := generateText(cleanRecipe + `    - {name: lone, scope: node, image: a, command: [b], env: {JOB_COMPLETION_INDEX: 0}}
    - {name: never, scope: rack, image: a, command: [b], skip: not here, initContainers: [{name: check, image: a}]}`)
	require.NoError(t, err)
}

// Such recipes have always compiled, and the text may be meant.
func TestDoubtfulTextCompilesWithANotice(t *testing.T) {
	recipe := strings.NewReplacer("command: [run]", "command: [run, “fast”]", "  checks:", "  target: {nodeSelector: {pool: }}\n  checks:").Replace(cleanRecipe)
	site := generator.File{Name: "site.yaml", Data: []byte("fragments: [{name: site, settings: {env: {A: ‘1’}}}]")}
	result, err := generator.Generate(generator.Options{Catalog: []generator.File{site}}, generator.File{Name: "recipe.yaml", Data: []byte(recipe)})
	require.NoError(t, err)

	second := stepOf(t, acceptedByArgo(t, result.Files[0].Data).GetTemplateByName("check-second"))
	require.Equal(t, []string{"run", "“fast”"}, second.Workload.Command)
	notices := strings.Join(result.Notices, "\n")
	require.Contains(t, notices, "site.yaml:1:46: fragments[0].settings.env.A: a curly quote")
	require.Contains(t, notices, "recipe.yaml:17:93: checks[1].command[1]: a curly quote")
	require.Contains(t, notices, "target.nodeSelector.pool: this key has no value")
}

func TestASitesNoticeComesOnce(t *testing.T) {
	site := generator.File{Name: "site.yaml", Data: []byte("fragments: [{name: site, settings: {retries: 010, env: {A: ‘1’}}}]")}
	recipes := generator.File{Name: "recipes.yaml", Data: []byte(cleanRecipe + "---\n" + strings.Replace(cleanRecipe, "clean", "other", 1))}
	result, err := generator.Generate(generator.Options{Catalog: []generator.File{site}}, recipes)
	require.NoError(t, err)
	require.Equal(t, 2, strings.Count(strings.Join(result.Notices, "\n"), "site.yaml:"), result.Notices)
}
