package progress

import (
	"bufio"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

func TestATerminalKeepsTheFaultsAndLosesTheBars(t *testing.T) {
	t.Setenv("TERM", "xterm")
	screen, terminal, err := pty.Open()
	require.NoError(t, err)
	defer screen.Close()
	require.IsType(t, &plain{}, NewDisplay(terminal), "a terminal with no size")
	require.NoError(t, pty.Setsize(screen, &pty.Winsize{Rows: 24, Cols: 80}))

	s := newScene(t, 1, "")
	fail(s.attempt(1, 1, 1, 5))
	display, shown := NewDisplay(terminal), bufio.NewReader(screen)
	display.Show(s.at(6))
	var drawn string
	for !strings.Contains(drawn, "r001 [=====>------] 1/2  FAILED nvbandwidth") {
		line, err := shown.ReadString('\n')
		require.NoError(t, err)
		drawn += line
	}
	assert.Contains(t, drawn, "nvbandwidth failed on rack r001 (r001-tray01): too slow\r\nnight: testing; 6m, at most")

	display.Close()
	require.NoError(t, terminal.Close())
	rest, _ := io.ReadAll(shown) // a terminal ends with an error
	assert.True(t, strings.HasSuffix(string(rest), "\x1b[2A\x1b[J\r\x1b[K"), "%q", rest)
}

func TestOneLogIsReadForTheWholeFleet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, api := newScene(t, 2, ""), fakeapi.New()
		s.attempt(1, 1, 2, 0).Pod = "later"
		s.attempt(2, 1, 1, 0).Pod = "longest"
		var log tail
		assert.Empty(t, log.of(t.Context(), api.Cluster, s.at(1)), "a step that has just begun")
		p := s.at(3)
		for range 30 {
			p.Glimpse = log.of(t.Context(), api.Cluster, p)
			time.Sleep(tick)
		}
		assert.Contains(t, p.body(80, 20), "\n  log of r002: fake logs\n")
		assert.Len(t, api.Typed.Actions(), 2)
	})
}

func TestPlainLinesTellOnceOfAWaitInALog(t *testing.T) {
	var out strings.Builder
	display, p := NewDisplay(&out), newScene(t, 1, "").at(1)
	for _, line := range []string{"pulling tools:1 on n1", "waiting for 2 pods: no scheduler has placed the pod", "waiting for 2 pods: no scheduler has placed the pod"} {
		p.Glimpse = Glimpse{"r001", line}
		display.Show(p)
	}
	assert.Equal(t, 1, strings.Count(out.String(), "] r001: waiting for 2 pods: no scheduler has placed the pod\n"), out.String())
	assert.NotContains(t, out.String(), "pulling")
}
