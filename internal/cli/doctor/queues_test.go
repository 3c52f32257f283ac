package doctor

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/internal/fleet/sample"
	"github.com/seatrial/seatrial/internal/kube/kueue"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

func TestQueues(t *testing.T) {
	const objects = `kind: LocalQueue, metadata: {name: trials, namespace: test}, spec: {clusterQueue: gpus}, status: {conditions: [{type: Active, status: 'True', message: stopped}]}
kind: ClusterQueue, metadata: {name: gpus}, spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu, memory, nvidia.com/gpu], flavors: [{name: nvl72}]}]}
kind: ResourceFlavor, metadata: {name: nvl72}, spec: {nodeLabels: {}}`
	nodes, err := sample.Fleet("nvl72-degraded")
	require.NoError(t, err)
	for _, c := range []struct {
		from, to string
		state    State
		says     string
	}{
		{"", "", OK, "LocalQueue trials leads to ClusterQueue gpus, which is active"},
		{"name: trials", "name: other", Gap, "LocalQueue trials does not exist"},
		{"'True'", "'False'", Gap, "is not active: stopped"},
		{"namespaceSelector: {}, ", "", Gap, "takes no work from this namespace"},
		{"nodeLabels: {}", "nodeLabels: {pool: other}", Gap, "has no flavor of cpu, memory, nvidia.com/gpu for r001-tray01"},
		{", nvidia.com/gpu]", "]", Warning, "has no quota for nvidia.com/gpu"},
	} {
		api := fakeapi.New()
		patient := patientWith(t, api, "checks: [{use: dcgm-diag, labels: {"+kueue.LabelQueue+": trials}}]")
		patient.Nodes = nodes
		assert.Contains(t, patient.queues(t.Context())[0].Remedy, "install Kueue")

		api.Typed.Resources = []*metav1.APIResourceList{{GroupVersion: kueue.API.String(), APIResources: []metav1.APIResource{{Name: "localqueues"}}}}
		for line := range strings.Lines(strings.Replace(objects, c.from, c.to, 1)) {
			object := &unstructured.Unstructured{}
			require.NoError(t, yaml.Unmarshal([]byte("{apiVersion: "+kueue.API.String()+", "+line+"}"), object))
			require.NoError(t, api.Untyped.Tracker().Add(object))
		}
		diagnoses := patient.queues(t.Context())
		require.Len(t, diagnoses, 1, c.says)
		assert.Equal(t, c.state, diagnoses[0].State, c.says)
		assert.Contains(t, diagnoses[0].Detail, c.says)
	}
}
