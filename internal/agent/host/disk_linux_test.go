package host

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/fio"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

// scratch is a folder that must be left empty, with a name in which fio would see two files and a variable. /tmp is often in memory.
func scratch(t *testing.T) string {
	t.Helper()
	folder, err := os.MkdirTemp("/var/tmp", "a:b$jobname ${HOME}-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.Remove(folder)) })
	return folder
}

func runDisk(t *testing.T, with string) (evidence.Evidence, int) {
	t.Helper()
	log, exitCode := runCheck(t, "{use: disk, with: "+with+"}", "--folder="+scratch(t))
	return parsertest.Judge(t, fio.Format, evidence.Want{}, log), exitCode
}

func TestDiskWithTheStandIn(t *testing.T) {
	for faults, want := range map[string]float64{"": 6800, "slow@node1": 3400} {
		standIn(t, "fio", "fio", faults)
		e, exitCode := runDisk(t, "{size: 4M}")
		require.Empty(t, e.Causes)
		assert.Zero(t, exitCode)
		assert.InDelta(t, want, e.Metrics["diskReadMBps"], 0)
		require.Len(t, e.Parts, 4)
		assert.Equal(t, cause.Disk, e.Parts[0].Part.Kind)
		assert.NotEmpty(t, e.Parts[0].Part.ID)
	}
}

func TestTheFileHasNoNameWhileFioRuns(t *testing.T) {
	folder := scratch(t)
	t.Setenv("FOLDER", folder)
	onPath(t, "fio", "#!/bin/sh\n"+`echo "files: $(ls -A "$FOLDER"); bytes: $(stat -Lc %s /proc/self/fd/3)"; kill -KILL $$`)
	log, exitCode := runCheck(t, "{use: disk, with: {size: 4M}}", "--folder="+folder)
	assert.Equal(t, 1, exitCode)
	assert.Contains(t, log, "files: ; bytes: 4194304\ndisk: fio failed: signal: killed")
}

func TestAnUnfitVolumeIsNoBadDisk(t *testing.T) {
	onPath(t, "fio", "#!/bin/sh\necho fio ran")
	own := t.TempDir()
	write(t, "precious", own, "file")
	require.NoError(t, os.Symlink("file", filepath.Join(own, "link")))
	for folder, want := range map[string]string{
		own + "/file": "is a device or a file", own + "/link": "is a device or a file", own + "/absent": "no such file", scratch(t): "needs twice the size",
	} {
		log, exitCode := runCheck(t, "{use: disk, with: {size: 9999999G}}", "--folder="+folder)
		assert.Equal(t, 1, exitCode)
		assert.Regexp(t, "^SEATRIAL_UNTESTED .*"+want+".*\n$", log)
	}
	assert.Equal(t, "precious", readText(own, "file"))

	t.Setenv("PATH", own)
	log, _ := runCheck(t, "{use: disk}")
	assert.Regexp(t, "^SEATRIAL_UNTESTED .*no fio.*kubestr", log)
}

func TestARAIDHasTheModelOfItsDisks(t *testing.T) {
	sys := t.TempDir()
	write(t, "ACME 7 Pro   \n", sys, "nvme0n1/device/model")
	write(t, "1\n", sys, "nvme0n1/nvme0n1p1/partition")
	require.NoError(t, os.MkdirAll(filepath.Join(sys, "md0/slaves"), 0o700))
	require.NoError(t, os.Symlink("../../nvme0n1/nvme0n1p1", filepath.Join(sys, "md0/slaves/nvme0n1p1")))
	assert.Equal(t, "ACME 7 Pro", modelOf(filepath.Join(sys, "md0")))
}
