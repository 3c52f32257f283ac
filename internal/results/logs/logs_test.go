package logs

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestClipKeepsHeadAndTailAndCountsTheRest(t *testing.T) {
	for _, lines := range []int{0, 1, 10, 11, 19, 1000} {
		var whole bytes.Buffer
		clip := NewClip(100)
		for i := range lines {
			fmt.Fprintf(&whole, "line %04d\n", i)
			fmt.Fprintf(clip, "line %04d\n", i)
		}
		want := whole.String()
		if lines > 10 {
			want = fmt.Sprintf("%s[seatrial] %d of %d bytes were cut here\n%s", want[:20], len(want)-90, len(want), want[len(want)-70:])
		}
		assert.Equal(t, want, string(clip.Text(1000)), "%d lines", lines)
	}
}

func TestCollectorBoundsItsEchoButShowsTheEnd(t *testing.T) {
	var echo bytes.Buffer
	file := filepath.Join(t.TempDir(), "full.log")
	collector := NewCollector(&echo, 1)
	require.NoError(t, collector.KeepAll(file))
	collector.Line("n1", []byte("\x1b[31mred\x1b[0m\x00\xff"))
	for range 10_000 {
		collector.Line("n1", bytes.Repeat([]byte("x"), 1000))
	}
	collector.Line("n1", []byte("the end"))
	require.NoError(t, collector.Close())

	assert.True(t, strings.HasPrefix(echo.String(), "[n1] red\uFFFD\n"))
	assert.True(t, strings.HasSuffix(echo.String(), "[n1] the end\n"))
	assert.Less(t, echo.Len(), 5<<20)
	full, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, 10_002, bytes.Count(full, []byte("\n")))
}
