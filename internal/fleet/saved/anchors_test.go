package saved

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnAliasReachesIntoEarlierPieces(t *testing.T) {
	const count, status = 2*pieceStarts + 1, "{allocatable: {nvidia.com/gpu: 4}}"
	labels := "{" + repeated("key%d: value, ", 10) + "}"
	want, err := Read("nodes", strings.NewReader(repeated("- {metadata: {name: n%d, labels: "+labels+"}, status: "+status+"}\n", count)))
	require.NoError(t, err)

	first := "{metadata: {name: n0, labels: &labels " + labels + "}, status: " + status + "}"
	rest := func(format string) string { return repeated(format, count)[len(repeated(format, 1)):] }
	const later = "{<<: *first, metadata: {name: n%d, labels: *labels}}"
	for form, text := range map[string]string{
		"first item": "items:\n- &first " + first + "\n" + rest("- "+later+"\n"),
		"header":     "tray: &first " + first + "\nitems:\n" + repeated("- "+later+"\n", count),
		"documents":  "&first " + first + "\n" + rest("--- "+later+"\n"),
		"flow style": "items: [\n  {<<: &first " + first + "},\n" + rest("  "+later+",\n") + "]",
		"redefined":  "old: [&first {}, &labels {}]\nitems:\n- &first " + first + "\n" + rest("- "+later+"\n"),
		// More than MaxValues in each piece.
		"large anchor": "images: &images [" + repeated("i%d, ", 1000) + "]\ntray: &first {images: *images, <<: " + first + "}\nitems:\n" + repeated("- "+later+"\n", count),
		"in the bulk": "items:\n- metadata:\n    annotations:\n      a: &first " + first + "\n    name: n0\n    labels: *labels\n  <<: *first\n" +
			rest("- "+later+"\n"),
	} {
		got, err := Read("nodes", strings.NewReader(text))
		require.NoError(t, err, form)
		require.Equal(t, want, got, form)
	}
}

func TestMistakesAcrossPiecesKeepTheirPlace(t *testing.T) {
	start := "good: &good {}\nbad: &bad [a]\nitems:\n" + repeated("- metadata: {name: n%d, labels: *good}\n", pieceStarts+1)
	last := fmt.Sprint("nodes:", pieceStarts+5)
	for item, want := range map[string]string{
		"- metadata: *bad":  "nodes:2: not a node list",
		"- metadata: *good": last + ":3: expected a Node",
		"- [*good, *none]":  last + ": not valid YAML: unknown anchor 'none'",
	} {
		_, err := Read("nodes", strings.NewReader(start+item+"\n"))
		require.ErrorContains(t, err, want)
	}
}

func TestPastTheirLimitAnchorsHoldOnlyNearby(t *testing.T) {
	const count = MaxAnchorBytes/valueBytes/1000 + 1
	text := "items:\n" + repeated("- {metadata: {name: n%d}, a: &a%d ["+strings.Repeat("x,", 1000)+"], b: *a%d}\n", count) +
		"- metadata: {name: late, labels: &late {}}\n" + repeated("- metadata: {name: m%d}\n", pieceStarts)
	nodes, err := Read("nodes", strings.NewReader(text+"- {metadata: {name: last}, a: *a0}\n"))
	require.NoError(t, err)
	require.Len(t, nodes, count+pieceStarts+2)
	_, err = Read("nodes", strings.NewReader(text+"- metadata: {name: last, labels: *late}\n"))
	require.ErrorContains(t, err, "came after others had filled the limit of 64 MiB")
}
