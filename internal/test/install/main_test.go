//go:build install

// Package install tries a release as a new user would, with the tools that a user has: git, tar, sha256sum and helm.
// It builds for the host's platform only, and needs no cluster.
package install

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/version"
)

// The paths are absolute, since most commands run in a folder of their own.
var (
	repository string
	dist       string // what `make dist` builds
	unpacked   string // the host's archive
)

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "seatrial-install")
	if err == nil {
		defer os.RemoveAll(folder)
		err = buildAndUnpack(folder)
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

func buildAndUnpack(folder string) (err error) {
	if _, err := exec.LookPath("helm"); err != nil {
		return err
	}
	if repository, err = filepath.Abs("../../.."); err != nil {
		return err
	}
	archive := strings.Join([]string{"seatrial", version.Version, runtime.GOOS, runtime.GOARCH}, "-")
	dist, unpacked = filepath.Join(folder, "dist"), filepath.Join(folder, archive)
	if _, err := try(repository, "go", "run", "./internal/tools/dist", "-o", dist, "-platforms", runtime.GOOS+"/"+runtime.GOARCH); err != nil {
		return err
	}
	_, err = try(folder, "tar", "-xzf", filepath.Join(dist, archive+".tar.gz"))
	return err
}

// try runs a program in a folder. It returns its standard output, and its standard error within the error.
func try(folder, program string, args ...string) (string, error) {
	var stderr strings.Builder
	command := exec.Command(program, args...)
	command.Dir, command.Stderr = folder, &stderr
	stdout, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", command, err, stdout, &stderr)
	}
	return string(stdout), err
}

func run(t *testing.T, folder, program string, args ...string) string {
	t.Helper()
	stdout, err := try(folder, program, args...)
	require.NoError(t, err)
	return stdout
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

func write(t *testing.T, folder, name, text string) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o666))
}
