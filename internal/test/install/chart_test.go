//go:build install

package install

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/internal/version"
)

// awkwardRecipe holds what Helm might evaluate, delete, split at or round. Its name is a boolean to Helm, and it names no namespace.
const awkwardRecipe = `
apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: "no"}
spec:
  platform: onprem
  gpu: h100
  checks:
    - name: own
      scope: node
      image: example.com/own:1
      timeout: 24h
      retries: 5
      command: [echo, "{{ .Release.Name }} <no value> <no <no value>value> $(HOME) é", "a\n---\nb \n"]
  runner:
    tolerations: [{key: a, operator: Exists, effect: NoExecute, tolerationSeconds: 9007199254740993}]
`

var separator = regexp.MustCompile(`(?m)^---\r?\n(# Source: .*\n)?`)

func packagedChart() string { return filepath.Join(dist, "seatrial-"+version.Version+".tgz") }

func generate(t *testing.T, folder string, args ...string) string {
	t.Helper()
	return run(t, folder, filepath.Join(unpacked, "seatrial"), append([]string{"generate"}, args...)...)
}

func template(folder string, args ...string) (string, error) {
	return try(folder, "helm", append([]string{"template", "seatrial", packagedChart(), "--namespace", "seatrial"}, args...)...)
}

// workflowsIn returns Argo's objects in a stream, in order, with Lists unpacked. As JSON, large integers keep their digits.
func workflowsIn(t *testing.T, stream string) []string {
	t.Helper()
	var objects []string
	for _, document := range separator.Split(stream, -1) {
		asJSON, err := yaml.YAMLToJSONStrict([]byte(document))
		require.NoError(t, err)
		var object struct {
			APIVersion string            `json:"apiVersion"`
			Items      []json.RawMessage `json:"items"`
		}
		require.NoError(t, json.Unmarshal(asJSON, &object))
		if strings.HasPrefix(object.APIVersion, "argoproj.io/") {
			objects = append(objects, string(asJSON))
		}
		for _, item := range object.Items {
			objects = append(objects, string(item))
		}
	}
	return objects
}

// recipeFolder holds nightly.yaml and no.yaml, with their output in manifests and values.
func recipeFolder(t *testing.T) string {
	t.Helper()
	folder := t.TempDir()
	write(t, folder, "nightly.yaml", read(t, unpacked, "workflows/nvl72-nightly.yaml"))
	write(t, folder, "no.yaml", awkwardRecipe)
	generate(t, folder, "nightly.yaml", "no.yaml", "-o", "manifests")
	generate(t, folder, "nightly.yaml", "no.yaml", "-o", "values", "--format", "helm-values")
	return folder
}

func TestChartPassesLint(t *testing.T) {
	folder := recipeFolder(t)
	for _, chart := range []string{filepath.Join(repository, "charts/seatrial"), packagedChart()} {
		run(t, folder, "helm", "lint", "--strict", chart)
		run(t, folder, "helm", "lint", "--strict", chart, "--namespace", "seatrial", "-f", "values/nvl72-nightly.yaml",
			"--set", "idleOnly=true,labelNodes=true,quarantine=true,nightlyPriorityClass=true")
	}
}

func TestPackageRendersWhatTheFolderDoes(t *testing.T) {
	packaged, err := template(dist)
	require.NoError(t, err)
	require.Equal(t, run(t, repository, "helm", "template", "seatrial", "charts/seatrial", "--namespace", "seatrial"), packaged)
	require.Empty(t, workflowsIn(t, packaged))
}

func TestChartGivesBackGeneratedWorkflows(t *testing.T) {
	folder := recipeFolder(t)
	manifests := generate(t, folder, "nightly.yaml", "no.yaml")
	require.Len(t, workflowsIn(t, manifests), 3)
	for _, awkward := range []string{"{{workflow.uid}}", "<no <no value>value>", ": 9007199254740993\n"} {
		require.Contains(t, manifests, awkward)
	}
	write(t, folder, "all.yaml", manifests)
	write(t, folder, "windows.yaml", "\ufeff"+strings.ReplaceAll(manifests, "\n", "\r\n"))
	write(t, folder, "all-values.yaml", generate(t, folder, "nightly.yaml", "no.yaml", "--format", "helm-values"))

	for _, args := range []string{
		"-f values/nvl72-nightly.yaml -f values/no.yaml",
		"-f all-values.yaml",
		"--set-file workflows.a=manifests/nvl72-nightly.yaml --set-file workflows.b=manifests/no.yaml",
		"--set-file workflows.all=all.yaml",
		"--set-file workflows.all=windows.yaml",
		"-f all-values.yaml --set workflows.no=null --set-file workflows.other=manifests/no.yaml",
	} {
		rendered, err := template(folder, strings.Fields(args)...)
		require.NoError(t, err)
		installed := workflowsIn(t, rendered)
		require.ElementsMatch(t, workflowsIn(t, manifests), installed, args)
		require.Contains(t, installed[len(installed)-1], `"kind":"CronWorkflow"`, "a schedule must come after its template")
	}
}

func TestChartRefusesBadValues(t *testing.T) {
	folder := recipeFolder(t)
	write(t, folder, "empty.yaml", "# nothing\n---\n")
	write(t, folder, "mixed.yaml", read(t, folder, "manifests/no.yaml")+"--- # more\nkind: Secret\nmetadata: {name: a}\n")
	for args, message := range map[string]string{
		"--set-file workflows.a=nightly.yaml":                                                "workflows.a is a recipe",
		"--set-file workflows.a=values/no.yaml":                                              "workflows.a is a values file",
		"--set-file workflows.a=empty.yaml":                                                  "workflows.a is empty",
		"--set-file workflows.a=mixed.yaml":                                                  "workflows.a holds something other",
		"--set workflows.a=manifests/no.yaml":                                                "given with --set-file, not --set",
		"-f values/nvl72-nightly.yaml --namespace lab":                                       "generate it with --namespace lab",
		"-f values/no.yaml --set-file workflows.a=manifests/no.yaml":                         "workflows.a and workflows.no both hold the WorkflowTemplate no",
		"-f manifests/no.yaml":                                                               "specifications of the schema",
		"--set workflows.a.kind=WorkflowTemplate":                                            "specifications of the schema",
		"--set idleonly=true":                                                                "specifications of the schema",
		"--set-string labelNodes=false":                                                      "specifications of the schema",
		"--set probe.extraRules[0].apiGroups={apps},probe.extraRules[0].resources={secrets}": "specifications of the schema",
	} {
		_, err := template(folder, strings.Fields(args)...)
		require.ErrorContains(t, err, message, args)
	}
}

func TestChartAddsWhatASiteNeedsOnlyThere(t *testing.T) {
	plain, err := template(dist)
	require.NoError(t, err)
	for args, added := range map[string]string{
		"--api-versions security.openshift.io/v1":                                   "name: system:openshift:scc:nonroot-v2",
		"--set networkPolicy.enabled=true":                                          "kind: NetworkPolicy",
		"--set networkPolicy.enabled=true,networkPolicy.apiServerCIDRs={fd00::/64}": `ipBlock: {cidr: "fd00::/64"}`,
		"--set nightlyPriorityClass=true":                                           "\nvalue: -10\n",
	} {
		rendered, err := template(dist, strings.Fields(args)...)
		require.NoError(t, err)
		require.Contains(t, rendered, added)
		require.NotContains(t, plain, added)
	}
}
