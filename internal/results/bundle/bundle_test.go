package bundle_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/results/bundle"
	"github.com/seatrial/seatrial/internal/test/sample"
)

func TestABundleComesBackWholeOrNotAtAll(t *testing.T) {
	saved := sample.Troubled(3, 2, 2)
	saved.Logs[0].Source = "../../(runner)"
	var file bytes.Buffer
	require.NoError(t, saved.Write(&file))

	read, err := bundle.Read(bytes.NewReader(file.Bytes()))
	require.NoError(t, err)
	assert.Equal(t, saved, read)
	for size := range file.Len() {
		_, err := bundle.Read(bytes.NewReader(file.Bytes()[:size]))
		require.Error(t, err, "cut to %d bytes", size)
	}
	_, err = bundle.Read(strings.NewReader("kind: Recipe"))
	assert.ErrorIs(t, err, bundle.ErrNotBundle)
}

func TestALaterFormatIsRefused(t *testing.T) {
	const manifest = `{"format": 3, "run": "of another shape"}`
	var file bytes.Buffer
	zipper := gzip.NewWriter(&file)
	archive := tar.NewWriter(zipper)
	require.NoError(t, archive.WriteHeader(&tar.Header{Name: "bundle.json", Size: int64(len(manifest))}))
	_, err := archive.Write([]byte(manifest))
	require.NoError(t, err)
	require.NoError(t, zipper.Close())

	_, err = bundle.Read(&file)
	assert.ErrorContains(t, err, "use a newer seatrial")
}
