package kernellog

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func xid(second int) string {
	return fmt.Sprintf("<4>[%5d.000000] NVRM: Xid (PCI:0008:06:00): 48, pid=1, name=x, An uncorrectable double bit error", second)
}

func chatter(from, to int) string {
	var log strings.Builder
	for second := from; second < to; second++ {
		fmt.Fprintf(&log, "<6>[%5d.000000] eth0: renamed from tenant-secret\n", second)
	}
	return log.String()
}

func TestOnlyNewRecognisedLinesAreGiven(t *testing.T) {
	log := chatter(0, 50) + xid(50) + "\n"
	next := follow(func() ([]byte, error) { return []byte(log), nil })
	read := func(want ...string) error {
		t.Helper()
		lines, err := next(t.Context())
		assert.Equal(t, want, lines)
		return err
	}
	require.NoError(t, read())

	log += chatter(51, 60) + xid(60) + "\n" + xid(61)[:60]
	require.NoError(t, read(xid(60)))
	log += xid(61)[60:] + "\n"
	require.NoError(t, read(xid(61)), "a line counts once it is whole")

	log = log[len(chatter(0, 30)):] + xid(62) + "\n"
	require.NoError(t, read(xid(62)), "the ring has dropped old lines")

	log = chatter(900, 950) + xid(950) + "\n"
	require.ErrorIs(t, read(xid(950)), errOverrun)
	require.NoError(t, read())
}

func TestTheReaderServesOneCaller(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	served := make(chan error, 1)
	go func() {
		served <- serve(t.Context(), socket, func(context.Context) ([]string, error) { return []string{xid(1)}, errors.New("overrun") })
	}()
	lines, err := OfReader(t.Context(), socket)(t.Context())
	assert.Equal(t, []string{xid(1)}, lines)
	require.EqualError(t, err, "overrun")
	assert.NoFileExists(t, socket)
	assert.Empty(t, served)
}

func TestAnAbsentReaderIsAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := OfReader(ctx, filepath.Join(t.TempDir(), "s"))(t.Context())
	require.ErrorContains(t, err, "its reader does not answer")
}
