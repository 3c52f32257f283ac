package saved

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"io"
	"time"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/sample"
)

func TestEveryFormGivesTheSameNodes(t *testing.T) {
	var want []fleet.Node
	var asJSON, asYAML []string
	for i := range 2 {
		node := sample.Tray(i)
		node.Labels["version"] = "1.10"
		node.Spec.ProviderID, node.Spec.Unschedulable, node.UID = "metal3://a", i == 1, "uid"
		text, err := yaml.Marshal(node)
		require.NoError(t, err)
		converted, err := yaml.YAMLToJSON(text)
		require.NoError(t, err)
		want, asYAML, asJSON = append(want, fleet.NodeOf(node)), append(asYAML, string(text)), append(asJSON, string(converted))
	}
	items := strings.Join(asJSON, ",\n")
	list := `{"apiVersion": "v1", "items": [` + items + `], "kind": "List"}`
	yamlList, err := yaml.JSONToYAML([]byte(list))
	require.NoError(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(list)
	require.NoError(t, err)
	bareItems := strings.TrimSuffix(strings.TrimPrefix(string(yamlList), "apiVersion: v1\nitems:\n"), "kind: List\n")
	unquote := strings.NewReplacer(`"4"`, "4", `"true"`, "true", `"1.10"`, "1.10")
	require.Contains(t, list, `"true"`)
	for form, text := range map[string]string{
		"JSON after cat":  "\uFEFF" + strings.Join(asJSON, "\r\n\uFEFF"),
		"JSON escapes":    strings.ReplaceAll(list, "/", `\/`),
		"JSON with tabs":  "\t" + strings.ReplaceAll(list, ",", ",\n\t"),
		"YAML items only": bareItems,
		"YAML header":     "note: Ready nodes\n" + string(yamlList),
		"YAML numbers":    unquote.Replace(string(yamlList)),
		"YAML comments":   "# Ready nodes\n" + strings.ReplaceAll(string(yamlList), "\n", " # note\n"),
		"YAML merge keys": "first: &first " + asJSON[0] + "\nitems:\n- *first\n- {<<: *first, " + asJSON[1][1:],
		"kyaml":           "---\n" + strings.ReplaceAll(list, `"items"`, "items"),
		"flow style":      strings.ReplaceAll(list, `"apiVersion"`, "apiVersion"),
		"List":            list,
		"NodeList":        `{"kind": "NodeList", "items": [` + strings.ReplaceAll(items, `"kind":"Node",`, "") + `]}`,
		"array":           "\n [" + items + "]",
		"JSON documents":  strings.Join(asJSON, "\n"),
		"numbers":         unquote.Replace(list),
		"UTF-16":          utf16,
		"YAML List":       string(yamlList),
		"YAML documents":  "---\n" + strings.Join(asYAML, "---\n") + "---\n",
		"BOM and CRLF":    "\uFEFF" + strings.ReplaceAll(string(yamlList), "\n", "\r\n"),
	} {
		got, err := Read("nodes", strings.NewReader(text))
		require.NoError(t, err, form)
		require.Equal(t, want, got, form)
	}
}

func TestANodeKnowsHowLongItHasNotBeenReady(t *testing.T) {
	since := time.Now().Add(-time.Hour).Format(time.RFC3339)
	text := `{"metadata": {"name": "a"}, "status": {"conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": "` + since + `"}]}}`
	for _, form := range []string{text, "---\n" + text, strings.ReplaceAll(text, `"`, "")} {
		nodes, err := Read("nodes", strings.NewReader(form))
		require.NoError(t, err)
		require.InDelta(t, 60, nodes[0].NotReadyFor.Minutes(), 1, form)
	}
}

func TestMistakesHaveAPlaceAndARemedy(t *testing.T) {
	const node, list = `{"metadata": {"name": "a"}}`, "apiVersion: v1\nitems:\n- metadata: {name: a}\n"
	bomb := "l0: &l0 {a: b}\n"
	for level := 1; level < 30; level++ {
		bomb += fmt.Sprintf("l%d: &l%[1]d {<<: [%s]}\n", level, strings.Repeat(fmt.Sprintf("*l%d,", level-1), 9))
	}
	for text, want := range map[string]string{
		"":                                      "nodes: the file holds no node",
		`{"kind": "List", "items": []}`:         "nodes: the file holds no node",
		"NAME STATUS\nnode1 Ready":              "nodes:1: this is kubectl's output for people",
		"node1   Ready   <none>   4d":           "nodes:1: this is kubectl's output for people",
		"node/a\nnode/b\n":                      "nodes:1: this is kubectl's output for people",
		"Name:   a\nRoles:  <none>\n":           "nodes:1: this is kubectl's output for people",
		"No resources found":                    "nodes:1: not a node list",
		"kind: Recipe":                          `nodes:1: expected a Node, found a "Recipe"`,
		list + "- kind: Pod\nkind: List":        `nodes:4: expected a Node, found a "Pod"`,
		list:                                    "nodes:1: this list is cut short",
		list + "kind: List\n" + list:            `nodes:5: not a node list in JSON or YAML: mapping key "apiVersion" already defined at line 1`,
		bomb + "metadata: *l29":                 "excessive aliasing",
		"items:\n- metadata: [a]":               "nodes:2: not a node list",
		"items:\n\t- a":                         "nodes:2: not a node list",
		"metadata: {name: a, labels: {b: “4”}}": `nodes:1: "\u201c4\u201d" holds a character outside printable ASCII`,
		"{\"items\": [\n" + node + ",\n  " + node + "]}":         "nodes:3: node a is listed twice",
		"{\"items\": [\n" + node:                                 "nodes:2: the JSON is cut short",
		"{\"items\": [\n" + node + "]":                           "nodes:2: the JSON is cut short",
		"{\"items\": [\n" + node + `], "kind"`:                   "nodes:2: the JSON is cut short",
		`{"items": `:                                             "nodes:1: the JSON is cut short",
		"[\n{\"metadata\": }]":                                   "nodes:2: not valid JSON",
		`{"metadata": {"labels": {"a": "1", "a": "2"}}}`:         `nodes:1: duplicate key "a"`,
		`{"metadata": {"labels": {"a": [1]}}}`:                   "not a mapping of texts",
		`[{"metadata": {"name": 4}}]`:                            `nodes:1: the Node that ends here has an unexpected number`,
		node + "\n7":                                             "nodes:2: expected a list of Nodes",
		"metadata: {name: a}\nspec: {taints: [{effect: never}]}": `the effect "never"`,
		"metadata: {name: a}\nstatus: {conditions: [{lastTransitionTime: 2026/03/01}]}": `lastTransitionTime is "2026/03/01"`,
		`[{}]`: "without metadata.name",
		`{"metadata": {"continue": "x"}, "items": [` + node + `]}`:  "one page of a longer list",
		"metadata: {name: a}\nstatus: {allocatable: {cpu: lots}}":   `allocatable cpu is "lots"`,
		"metadata: {name: a}\nstatus: {allocatable: {cpu: 1e9999}}": "out of range",
	} {
		_, err := Read("nodes", strings.NewReader(text))
		require.ErrorContains(t, err, want, text)
		require.ErrorContains(t, err, remedy)
	}
}

// endless repeats a text for ever, with a new number in place of each %d.
type endless struct {
	format, left string
	count        int
}

func (e *endless) Read(buffer []byte) (int, error) {
	if e.left == "" {
		e.left, e.count = strings.ReplaceAll(e.format, "%d", fmt.Sprint(e.count)), e.count+1
	}
	n := copy(buffer, e.left)
	e.left = e.left[n:]
	return n, nil
}

func TestEndlessInputIsRefused(t *testing.T) {
	const noNode = "no node ends within the limit of 8 MiB"
	long := strings.Repeat("x", 4000)
	for _, c := range []struct{ start, repeated, want string }{
		{"items:\n", "- " + long + "\n", "larger than the limit of 256 MiB for YAML; " + remedy},
		{`{"a": "`, long, noNode},
		{"", `{"kind": "List", "note": "` + long + `"}`, noNode},
		{"[", `{"metadata": {"name": "n%d"}},`, "more nodes than the limit of 100000"},
	} {
		_, err := Read("nodes", io.MultiReader(strings.NewReader(c.start), &endless{format: c.repeated}))
		require.ErrorContains(t, err, c.want)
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
