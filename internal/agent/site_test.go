package agent

import (
	"bytes"
	"crypto/tls"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNothingRunsUnderAThrottle(t *testing.T) {
	for _, test := range []struct {
		limit string
		least int
		runs  bool
	}{{"50000", 8, false}, {"800000", 8, true}, {"max", 8, true}, {"50000", 0, true}} {
		sys := t.TempDir()
		require.NoError(t, os.MkdirAll(filepath.Join(sys, "fs/cgroup"), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(sys, "fs/cgroup/cpu.max"), []byte(test.limit+" 100000\n"), 0o644))
		spec := shellSpec("echo began")
		spec.LeastCPUs = test.least
		result := runPod(t.Context(), spec, ownPod{node: "n1", leads: true, dir: t.TempDir(), env: os.Environ(), stdout: io.Discard, sys: sys})
		if assert.Equal(t, test.runs, result.LastLine == "began", test); !test.runs {
			require.NotNil(t, result.Own)
			assert.Equal(t, Unstarted, result.Own.Cause)
			assert.Contains(t, result.Own.Detail, "a limit of 0.5 CPUs")
		}
	}
}

// The test is the worker, and calls from another address than its own, as one does through a mesh's sidecar.
func TestAWorkerIsKnownByItsOwnAddress(t *testing.T) {
	spec := shellSpec("", "a", "b")
	keys, listen := keyDir(t), freeAddress(t)
	leader := &agent{Spec: spec, pod: ownPod{node: "a", leads: true, listen: listen, keyDir: keys}}
	leader.gang = newGang(leader)
	config, err := mutualTLS(keys)
	require.NoError(t, err)
	go func() {
		conn, err := tls.Dial("tcp", listen, config)
		for err != nil && t.Context().Err() == nil {
			conn, err = tls.Dial("tcp", listen, config)
		}
		if err != nil {
			return
		}
		defer conn.Close()
		worker := newLink(conn)
		worker.send(message{Hello: "b", Address: "10.0.0.7"})
		_, _ = worker.receive() // the members
		request, _ := worker.receive()
		worker.send(message{Exited: new(len(request.Stdin))})
		worker.send(message{Bye: true})
	}()
	require.NoError(t, leader.gang.join(t.Context()))
	assert.Equal(t, member{Node: "b", Address: "10.0.0.7"}, leader.gang.members[1])
	assert.Equal(t, 3, leader.gang.exec(message{Host: "10.0.0.7", Exec: "prted", Stdin: []byte("key")}))
}

func TestALaunchersInputReachesItsDaemon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.Equal(t, "key", string(offered(strings.NewReader("key"))))
		open, end := io.Pipe()
		defer end.Close()
		assert.Equal(t, "key", string(offered(io.MultiReader(strings.NewReader("key"), open))))
	})
	out, err := newOutput(new(bytes.Buffer), nil)
	require.NoError(t, err)
	defer out.finish(0)
	a := &agent{Spec: shellSpec(""), pod: ownPod{env: os.Environ()}, out: out}
	assert.Equal(t, 7, a.shell(t.Context(), "read code; exit $code", []byte("7\n")))
}
