//go:build install

package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/version"
)

const module = "github.com/seatrial/seatrial"

// freshClone has only what is committed, so it lacks an embedded file that is ignored or was never added.
func freshClone(t *testing.T) string {
	clone := t.TempDir()
	run(t, clone, "git", "clone", "--depth", "1", "file://"+repository, ".")
	return clone
}

func goEnv(t *testing.T, name string) string {
	return strings.TrimSpace(run(t, repository, "go", "env", name))
}

// shareTheArchivesBuild builds as `make dist` does, so that Go's cache has the packages already.
func shareTheArchivesBuild(t *testing.T) {
	t.Setenv("CGO_ENABLED", "0")
	t.Setenv("GOFLAGS", goEnv(t, "GOFLAGS")+" -trimpath")
}

// onlyGo gives a setting of PATH that finds Go and some programs.
func onlyGo(t *testing.T, programs ...string) string {
	folder := t.TempDir()
	for _, program := range programs {
		path, err := exec.LookPath(program)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(folder, program)))
	}
	return "PATH=" + filepath.Join(goEnv(t, "GOROOT"), "bin") + ":" + folder
}

func TestDemoInAFreshClone(t *testing.T) {
	clone := freshClone(t)
	shareTheArchivesBuild(t)
	requireDemo(t, clone, "env", onlyGo(t), "go", "run", "./cmd/seatrial")
	require.Empty(t, run(t, clone, "git", "status", "--porcelain"))
}

// baseSystem is what `make test` may take for granted.
const baseSystem = "make sh bash awk basename cat chmod cp cut date dd dirname echo env false find grep head kill ln ls mkdir mktemp mv printenv printf " +
	"readlink rm sed seq sleep sort stat tail tee test touch tr true uname wc xargs yes"

func TestMakeTestInAFreshClone(t *testing.T) {
	clone := freshClone(t)
	run(t, clone, "env", onlyGo(t, strings.Fields(baseSystem)...), "make", "test")
	require.Empty(t, run(t, clone, "git", "status", "--porcelain"))
}

// Go makes a module of the repository, which it refuses for a replace directive, and which leaves out links and nested modules.
func TestGoInstallFromAGitURL(t *testing.T) {
	origin, bin, tag := freshClone(t), t.TempDir(), "v"+version.Version
	run(t, origin, "git", "tag", "--force", "--no-sign", tag)
	shareTheArchivesBuild(t)
	run(t, t.TempDir(), "env",
		// Git takes the module's URL for the clone, and can reach nothing else.
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+origin+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module, "GIT_ALLOW_PROTOCOL=file",
		"GONOPROXY="+filepath.Dir(module), "GOSUMDB=off", "GOMODCACHE="+modulesButOurs(t), "GOBIN="+bin,
		"go", "install", "-modcacherw", module+"/cmd/seatrial@"+tag)
	requireWorks(t, filepath.Join(bin, "seatrial"), origin, origin)
}

// modulesButOurs is a module cache that links to the user's for every other module. The test's tag thus stays out of the user's.
func modulesButOurs(t *testing.T) string {
	from, to := goEnv(t, "GOMODCACHE"), t.TempDir()
	linkAllBut := func(folder string, own ...string) {
		entries, err := os.ReadDir(filepath.Join(from, folder))
		require.NoError(t, err)
		require.NoError(t, os.MkdirAll(filepath.Join(to, folder), 0o777))
		for _, entry := range entries {
			if name := entry.Name(); !slices.Contains(own, name) {
				require.NoError(t, os.Symlink(filepath.Join(from, folder, name), filepath.Join(to, folder, name)))
			}
		}
	}
	linkAllBut(".", "cache", "github.com")
	linkAllBut("github.com", "seatrial")
	linkAllBut("cache/download", "github.com")
	linkAllBut("cache/download/github.com", "seatrial")
	return to
}
