package text

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachLineSplitsLongLinesAndKeepsAnUnfinishedOne(t *testing.T) {
	var seen []string
	require.NoError(t, EachLine(strings.NewReader("a\n"+strings.Repeat("x", MaxLine+1)+"\nend"), func(line []byte, whole bool) {
		seen = append(seen, fmt.Sprint(len(line), whole))
	}))
	assert.Equal(t, []string{"1 true", "65536 false", "1 true", "3 false"}, seen)
}
