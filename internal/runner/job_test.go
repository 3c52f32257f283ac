package runner

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/yaml"
)

var update = flag.Bool("update", false, "rewrite the expected files")

// The Job is what runs on the GPUs, and no template shows it.
func TestJobsAreAsTheirGoldenFiles(t *testing.T) {
	for name, check := range map[string]string{
		"mpi-gang": "{use: nccl-all-reduce}",
		"own-node": "{name: own, scope: node, command: [sh, -c, 'echo $(HOME) $$'], hostNetwork: true, runtimeClassName: nvidia, envFrom: [{secretRef: {name: site}}]}",
		"once":     "{name: api, scope: once, command: [probe], serviceAccountName: reader}",
	} {
		staged(t, "\ntarget: {nodes: [n1, n2]}\nchecks: [{name: skipped, scope: node, command: [x], skip: unused}, "+check+"]", func(s *stage) {
			var got []byte
			s.api.Typed.PrependReactor("create", "jobs", func(action clienttesting.Action) (bool, runtime.Object, error) {
				job, err := yaml.Marshal(action.(clienttesting.CreateAction).GetObject())
				// Of a node check's Jobs, which start in any order, the same one is kept.
				if got == nil || string(job) < string(got) {
					got = job
				}
				return err != nil, nil, err
			})
			s.submit()
			path := filepath.Join("../../testdata/jobs", name+".yaml")
			if *update {
				require.NoError(s.t, os.WriteFile(path, got, 0o644))
			}
			want, err := os.ReadFile(path)
			require.NoError(s.t, err)
			assert.Equal(s.t, string(want), string(got), "%s is out of date; run `go test ./internal/runner -update`", path)
		})
	}
}
