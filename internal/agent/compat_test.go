package agent

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// imageWith is the environment of an image whose bash runs a script as it starts.
func imageWith(t *testing.T, script string) (env []string, dir string) {
	t.Helper()
	dir = t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "bashrc"), []byte(script), 0o600))
	return []string{"PATH=" + os.Getenv("PATH"), "LD_LIBRARY_PATH=/own", "BASH_ENV=" + dir + "/bashrc", "_CUDA_COMPAT_PATH=" + dir}, dir
}

func TestCommandGetsTheCompatibilityLibrary(t *testing.T) {
	env, dir := imageWith(t, `echo a banner; ln -s lib.real "$_CUDA_COMPAT_PATH/lib"; export LD_LIBRARY_PATH=/compat:$LD_LIBRARY_PATH`)
	spec := shellSpec("")
	spec.Command, spec.SearchPaths = []string{"printenv", "LD_LIBRARY_PATH"}, map[string][]string{"LD_LIBRARY_PATH": {"/first"}}
	_, log := runAlone(t.Context(), t, spec, withCUDACompat(t.Context(), env)...)

	require.Contains(t, log, "\n/first:/compat:/own\n")
	_, err := os.Readlink(filepath.Join(dir, "lib"))
	require.NoError(t, err)
}

func TestOtherImagesStartNoShell(t *testing.T) {
	env, _ := imageWith(t, "export LD_LIBRARY_PATH=/compat")
	env = append(env, "_CUDA_COMPAT_PATH=")
	require.Equal(t, env, withCUDACompat(t.Context(), env))
}

func TestAHungStartUpScriptHoldsNothingUp(t *testing.T) {
	env, _ := imageWith(t, "sleep 10; export LD_LIBRARY_PATH=/compat")
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	began := time.Now()
	require.Equal(t, env, withCUDACompat(ctx, env))
	require.Less(t, time.Since(began), 8*time.Second)
}
