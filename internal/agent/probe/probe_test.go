package probe

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/catalog/loader"
	"github.com/seatrial/seatrial/catalog/param"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/yamltree"
)

func tree(t *testing.T, text string) *yamltree.Node {
	t.Helper()
	documents, mistakes := yamltree.Read("recipe.yaml", []byte(text))
	require.Empty(t, mistakes)
	return documents[0]
}

// settingsOf takes a recipe's check through its catalog entry to what the probe reads of its command.
func settingsOf(t *testing.T, check *yamltree.Node) settings {
	t.Helper()
	catalog, err := loader.BuiltIn()
	require.NoError(t, err)
	entry, found := catalog.Entry(check.At("use").Text)
	require.True(t, found)
	var messages yamltree.Messages
	var command []string
	yamltree.Decode(loader.Substitute(entry.Settings.At("command"), entry.Values(check.Get("with"), &messages)), &command, &messages)
	require.Empty(t, messages.Errors())
	require.Equal(t, []string{plan.RunnerBinary, Command, entry.Name}, command[:3])
	_, s, err := readArgs(command[2:])
	require.NoError(t, err)
	return s
}

func TestParametersReachTheProbe(t *testing.T) {
	for check, want := range map[string]settings{
		"{use: gpu-readiness}":  {probes: []string{"gpu-operator", "dra-plugin", "node-tuning", "rdma"}, steadyFor: time.Minute, rdmaPerNode: 1},
		"{use: rack-inventory}": {traysPerRack: 18, rackLabel: "nvidia.com/gpu.clique", rdmaPerNode: 1},
		"{use: rack-inventory, with: {traysPerRack: 2, racks: 8, rackLabel: a/b, nodeSelector: {c: true}}}": {
			traysPerRack: 2, racks: 8, rackLabel: "a/b", nodeSelector: map[string]string{"c": "true"}, rdmaPerNode: 1,
		},
		"{use: gpu-readiness, with: {probes: [rdma], steadyFor: 90s, operatorNamespace: a, draNamespace: b, rdmaResource: c/d, rdmaPerNode: 4}}": {
			probes: []string{"rdma"}, steadyFor: 90 * time.Second, operatorNamespace: "a", draNamespace: "b", rdmaResource: "c/d", rdmaPerNode: 4,
		},
		"{use: constraints, with: {constraints: [{name: OS.release.VERSION_ID, value: 24.10, remediation: '${nodeSelector} $(A)'}]}}": {
			constraints: []param.Constraint{{Name: "osVersion", Value: "24.10", Remediation: "${nodeSelector} $(A)"}}, rdmaPerNode: 1,
		},
		"{use: expected-resources, with: {namespaces: [a], resources: [{kind: Service, namespace: a, name: b}], asserts: [{error: {timeout: 1m, resource: {kind: Pod, x: 1}}}]}}": {
			namespaces: []string{"a"}, resources: []param.Resource{{APIVersion: "v1", Kind: "Service", Namespace: "a", Name: "b"}}, rdmaPerNode: 1,
			asserts: []param.Assertion{{Forbid: true, Timeout: 60, Resource: param.Resource{APIVersion: "v1", Kind: "Pod"}, Pattern: map[string]any{"x": 1.0}}},
		},
	} {
		assert.Equal(t, want, settingsOf(t, tree(t, check)), check)
	}
}

func TestDocumentedExamplesAreAccepted(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/cluster-checks.md")
	require.NoError(t, err)
	examples := regexp.MustCompile("(?s)```yaml\n(- use:.*?)```").FindAllStringSubmatch(string(page), -1)
	require.Len(t, examples, len(checks))
	for _, example := range examples {
		assert.NotEqual(t, settings{rdmaPerNode: 1}, settingsOf(t, tree(t, example[1]).Item(0)))
	}
}

func TestWhatIsNotUnderstoodIsAnError(t *testing.T) {
	for _, args := range []string{"", "nonsense", "constraints --newer=1", "constraints stray", `constraints --constraints=[{"newer":1}]`} {
		_, _, err := readArgs(strings.Fields(args))
		require.Error(t, err, args)
		var log strings.Builder
		assert.Equal(t, 1, Main(strings.Fields(args), &log))
		assert.Contains(t, log.String(), "SEATRIAL_ITEM error probe: ")
	}
}
