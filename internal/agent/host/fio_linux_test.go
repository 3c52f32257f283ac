//go:build install

package host

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

// aroundFio runs the real fio through a script, which knows it as $fio.
func aroundFio(t *testing.T, script string) {
	t.Helper()
	program, err := exec.LookPath("fio")
	require.NoError(t, err)
	onPath(t, "fio", "#!/bin/sh\nfio="+program+"\n"+script)
}

func TestRealFioPasses(t *testing.T) {
	e, exitCode := runDisk(t, "{size: 64M, seconds: 1}")
	require.Empty(t, e.Causes)
	assert.Zero(t, exitCode)
	assert.Len(t, e.Metrics, 6)
	assert.Len(t, e.Parts, 4)
}

func TestRealFioShowsASlowDisk(t *testing.T) {
	// Each of the four random jobs may move as much as the one sequential job.
	aroundFio(t, `exec $fio --rate=2000000 "$@"`)
	e, _ := runDisk(t, "{size: 4M, seconds: 4}")
	require.Empty(t, e.Causes)
	assert.InEpsilon(t, 8, e.Metrics["diskReadMBps"], 0.1)
	assert.InEpsilon(t, 8e6/4096, e.Metrics["diskWriteIOPS"], 0.1)
}

func TestRealFioFindsChangedData(t *testing.T) {
	aroundFio(t, `(while :; do printf spoilt | dd of=/proc/self/fd/3 bs=1 seek=5000 conv=notrunc,fsync; sleep 0.1; done) >/dev/null 2>&1 &
trap "kill $!" EXIT
$fio --rate=4m "$@"`)
	e, exitCode := runDisk(t, "{size: 8M, seconds: 1}")
	assert.Equal(t, 1, exitCode)
	require.Equal(t, []cause.Code{cause.DiskFault}, parsertest.CodesIn(e), e.Causes)
	assert.Equal(t, cause.Disk, e.Causes[0].Part.Kind)
}

func TestRealFioThatLacksAFlag(t *testing.T) {
	aroundFio(t, `exec $fio --unheard-of "$@"`)
	e, _ := runDisk(t, "{size: 4M, seconds: 1}")
	assert.Equal(t, []cause.Code{cause.NotStarted}, parsertest.CodesIn(e), e.Causes)
}
