package agent

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/agent/rdmabw"
)

func TestTheDriverLearnsItsGang(t *testing.T) {
	a := &agent{
		Spec: Spec{Command: []string{Binary, CommandDriver}, Parser: "perftest", Nodes: []string{"n1", "n2"}, Racks: map[string][]int{"a": {0}, "b": {1}}},
		pod:  ownPod{node: "n1", dir: t.TempDir()},
		// The first pod can land on any node.
		gang: &gang{members: []member{{"n2", "10.0.0.2"}, {"n1", "10.0.0.1"}}},
	}
	require.NoError(t, a.tellDriver())
	encoded, err := os.ReadFile(filepath.Join(a.pod.dir, gangFile))
	require.NoError(t, err)
	var told rdmabw.Gang
	require.NoError(t, json.Unmarshal(encoded, &told))
	assert.Equal(t, rdmabw.Gang{Own: 1, Members: []rdmabw.Member{{Node: "n2", Address: "10.0.0.2", Rack: "b"}, {Node: "n1", Address: "10.0.0.1", Rack: "a"}}}, told)
}
