package doctor

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/internal/fleet/sample"
	"github.com/seatrial/seatrial/internal/plan"
)

// rightsIn reads the rules of the first object in one of the chart's templates.
func rightsIn(t *testing.T, template string, clusterWide bool) []right {
	t.Helper()
	data, err := os.ReadFile("../../../charts/seatrial/templates/" + template)
	require.NoError(t, err)
	_, text, _ := strings.Cut(string(data), "\nrules:\n")
	text, _, _ = strings.Cut(text, "\n---")
	directive := regexp.MustCompile(`(?m)^ *\{\{-? *(?:if (not )?\.Values\.(\S+)|end) *-?\}\}$`)
	values := []string{""}
	for _, match := range directive.FindAllStringSubmatch(text, -1) {
		values = append(values, match[1]+match[2])
	}
	var rights []right
	for i, part := range directive.Split(text, -1) {
		var rules []rbacv1.PolicyRule
		require.NoError(t, yaml.UnmarshalStrict([]byte(part), &rules))
		for _, rule := range rules {
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					rights = append(rights, right{group, resource, strings.Join(rule.Verbs, " "), clusterWide, values[i]})
				}
			}
		}
	}
	return rights
}

func TestRightsAreTheCharts(t *testing.T) {
	var optional []right
	for file, value := range map[string]string{"label-nodes.yaml": "labelNodes", "quarantine.yaml": "quarantine"} {
		for _, r := range rightsIn(t, file, true) {
			r.value = value // which governs that whole file
			optional = append(optional, r)
		}
	}
	require.ElementsMatch(t, slices.Concat(rightsIn(t, "role.yaml", false), rightsIn(t, "clusterrole.yaml", true), optional), chartRights)
}

func TestArgoVersion(t *testing.T) {
	for image, want := range map[string]State{
		"example.com/workflow-controller:v3.7.18":             OK,
		"example.com/workflow-controller:v4.0.5@sha256:0123":  OK,
		"example.com:5000/workflow-controller:v3.6.0-rc1":     OK,
		"example.com/workflow-controller:v3.5.14":             Gap,
		"example.com/workflow-controller:latest":              Unknown,
		"example.com:5000/workflow-controller@sha256:4567890": Unknown,
	} {
		diagnosis := argoController([]controller{{image: image, available: true}}, nil)
		require.Equal(t, want, diagnosis.State, image)
		require.Equal(t, want != OK, diagnosis.Remedy != "", image)
	}
	require.Equal(t, Gap, argoController([]controller{{image: "workflow-controller:v3.7.18"}}, nil).State)
	require.Equal(t, Unknown, argoController(nil, nil).State)
	require.Equal(t, Unknown, argoController(nil, errors.New("refused")).State)
}

func TestControllerWatchesNamespace(t *testing.T) {
	for args, want := range map[string]bool{
		"":                                      true,
		"--namespaced":                          false,
		"--namespaced --managed-namespace gpus": true,
		"--namespaced --managed-namespace=ci":   false,
	} {
		require.Equal(t, want, controller{namespace: "argo", args: strings.Fields(args)}.watches("gpus"), args)
	}
}

func TestRepositoryInEitherForm(t *testing.T) {
	require.True(t, configuresRepository(map[string]string{"artifactRepository": "s3: {bucket: b}"}))
	require.True(t, configuresRepository(map[string]string{"config": "artifactRepository: {gcs: {bucket: b}}"}))
	require.False(t, configuresRepository(map[string]string{"artifactRepository": "archiveLogs: true"}))
	require.False(t, configuresRepository(nil))
}

func TestGPUs(t *testing.T) {
	nodes, err := sample.Fleet("nvl72-degraded")
	require.NoError(t, err)
	patient := &Patient{Nodes: nodes}
	require.Equal(t, OK, patient.gpus(plan.Target{}, 3).State)
	require.Equal(t, "nvidia.com/gpu is below 4 on r001-tray04 (3)", patient.gpus(plan.Target{}, 4).Detail)
	require.Equal(t, Gap, patient.gpus(plan.Target{Nodes: []string{"absent"}}, 1).State)
	require.Equal(t, Gap, new(Patient).gpus(plan.Target{}, 1).State)
	require.Equal(t, Unknown, (&Patient{NodesErr: errors.New("refused")}).gpus(plan.Target{}, 1).State)
}
