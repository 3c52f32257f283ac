package saved

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/sample"
	"github.com/seatrial/seatrial/internal/yamltree"
)

func TestLargeYAMLLosesOnlyItsBulk(t *testing.T) {
	var want []fleet.Node
	var documents, items strings.Builder
	for i := range 250 {
		node := sample.FullTray(i)
		node.Labels["images"], node.Annotations["note"] = "kept", "name: other\n\nlabels:\n  a: b\n"
		text, err := yaml.Marshal(node)
		require.NoError(t, err)
		folded := strings.Replace(string(text), "images: kept", "images:\n      kept", 1)
		documents.WriteString("---\n" + folded)
		items.WriteString("- " + strings.ReplaceAll(strings.TrimSpace(folded), "\n", "\n  ") + "\n")
		node.Status.NodeInfo.SystemUUID = "" // of use only to a run
		want = append(want, fleet.NodeOf(node))
	}
	require.Greater(t, items.Len(), 2*pieceBytes)
	require.Less(t, len(withoutBulk([]byte(items.String()))), items.Len()*2/3)
	for form, text := range map[string]string{
		"List":       "items: # all\n" + items.String() + "kind: List\n",
		"items only": items.String(),
		"documents":  documents.String(),
		// The alias must find the anchor in the bulk, not the one before it.
		"alias": "old: &kept wrong\nitems:\n" + strings.NewReplacer(
			"    annotations:\n", "    annotations:\n      a: &kept kept\n", "images:\n        kept", "images: *kept").Replace(items.String()),
	} {
		got, err := Read("nodes", strings.NewReader(text))
		require.NoError(t, err, form)
		require.Equal(t, want, got, form)
	}
}

// endless repeats a text for ever, with a new number in place of each %d.
type endless struct {
	format, left string
	count, bytes int
}

func (e *endless) Read(buffer []byte) (int, error) {
	if e.left == "" {
		e.left, e.count = strings.ReplaceAll(e.format, "%d", fmt.Sprint(e.count)), e.count+1
	}
	n := copy(buffer, e.left)
	e.left, e.bytes = e.left[n:], e.bytes+n
	return n, nil
}

func TestEndlessInputIsRefused(t *testing.T) {
	const noNode = "no node ends within the limit of 8 MiB"
	long := strings.Repeat("x", 4000)
	for _, c := range []struct{ start, repeated, want string }{
		{"", strings.Repeat("\x00", 4000), noNode},
		{"", long + "\n", noNode},
		{"", "--- # " + long + "\n", noNode},
		{"items: [{\n", "  a: " + long + ",\n", noNode},
		{`["`, long, noNode},
		{"", `{"kind": "List", "note": "` + long + `"}`, noNode},
		{"[", `{"metadata": {"name": "n%d"}},`, "more nodes than the limit of 100000"},
	} {
		input := &endless{format: c.repeated}
		_, err := Read("nodes", io.MultiReader(strings.NewReader(c.start), input))
		require.ErrorContains(t, err, c.want)
		require.Less(t, input.bytes, 2*MaxNodeBytes)
	}
}

func TestEndlessEmptyDocumentsAreRefusedEarly(t *testing.T) {
	for _, document := range []string{"---\n", "--- []\n", "---\nkind: List\n", `{"items": []}`} {
		input := &endless{format: document}
		_, err := Read("nodes", input)
		require.ErrorContains(t, err, "more documents in a row hold no node than the limit of 10000")
		require.Less(t, input.bytes, pieceBytes/2)
	}
	nodes, err := Read("nodes", strings.NewReader(repeated("---\n---\nmetadata: {name: n%d}\n", MaxEmptyDocuments+1)))
	require.NoError(t, err)
	require.Len(t, nodes, MaxEmptyDocuments+1)
}

// repeated has a new number in place of each %d.
func repeated(format string, count int) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(strings.ReplaceAll(format, "%d", fmt.Sprint(i)))
	}
	return text.String()
}

func TestAnOversizeFileIsNotRead(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "sparse"))
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, file.Truncate(MaxFileBytes+1))
	_, err = Read("nodes", file)
	require.ErrorContains(t, err, "nodes: the file is larger than the limit of 2 GiB")
}

func TestYAMLPastALimitIsRefused(t *testing.T) {
	var bomb, keys strings.Builder
	bomb.WriteString("l0: &l0 {a: b}\n")
	for level := 1; level < 30; level++ {
		fmt.Fprintf(&bomb, "l%d: &l%[1]d {<<: [%s]}\n", level, strings.Repeat(fmt.Sprintf("*l%d,", level-1), 9))
	}
	for key := range yamltree.MaxKeys + 1 {
		fmt.Fprintf(&keys, "k%d: x\n", key)
	}
	for want, text := range map[string]string{
		"more values than the limit of 10000000":  bomb.String(),
		"nodes:1: this part of the file has more": "a: [" + strings.Repeat("b,", MaxValues+1) + "]",
		"more keys than the limit of 2000":        keys.String(),
		"deeper than the limit of 64":             "a: &a [*a]",
	} {
		_, err := Read("nodes", strings.NewReader(text))
		require.ErrorContains(t, err, want)
	}
}

// FuzzRead wants of any input either distinct, named nodes or a message that says what to do.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		`{"items": [{"metadata": {"name": "a", "labels": {"b": 1}}, "status": {"allocatable": {"cpu": "1e3"}}}], "kind": "List"} [{"metadata": {"name": "b"}}]`,
		"items:\n- &a\n  metadata: {name: a}\n  spec: {taints: [{key: k, effect: NoSchedule}]}\n- {<<: *a, metadata: {name: b}}\n---\n- metadata: {name: c}\n",
		"---\n{\n  items: [{\n    metadata: &m {name: \"a\"},\n  }, {\n    metadata: {<<: *m, name: \"b\"},\n  }],\n}\n",
		"metadata:\n  annotations:\n    a: b\n  name: a\nstatus:\n  images:\n  - names: [x]\n  conditions: [{type: Ready, status: 'True'}]\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		nodes, err := Read("nodes", strings.NewReader(text))
		if err != nil {
			require.ErrorContains(t, err, remedy)
			return
		}
		require.NotEmpty(t, nodes)
		require.Len(t, fleet.ByName(nodes), len(nodes))
		require.NotContains(t, fleet.ByName(nodes), "")
	})
}
