package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/test/sample"
)

func TestABundleDoesNotReplaceAFileThatCannotBeRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes")
	require.NoError(t, os.WriteFile(path, []byte("someone's notes"), 0o200))
	assert.ErrorContains(t, saveBundle(path, sample.Troubled(3, 2, 0)), "is not replaced")
}
