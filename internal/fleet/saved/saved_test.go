package saved

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/sample"
)

func TestEveryFormGivesTheSameNodes(t *testing.T) {
	var want []fleet.Node
	var asJSON, asYAML []string
	for i := range 2 {
		node := sample.Tray(i)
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
	unquote := strings.NewReplacer(`"4"`, "4", `"true"`, "true")
	require.Contains(t, list, `"true"`)
	for form, text := range map[string]string{
		"JSON after cat":  "\uFEFF" + strings.Join(asJSON, "\r\n\uFEFF"),
		"JSON escapes":    strings.ReplaceAll(list, "/", `\/`),
		"JSON with tabs":  "\t" + strings.ReplaceAll(list, ",", ",\n\t"),
		"YAML after cat":  "\uFEFF---\n" + strings.Join(asYAML, "\uFEFF---\n"),
		"YAML items only": bareItems,
		"YAML header":     "note: Ready nodes\n" + string(yamlList),
		"YAML numbers":    unquote.Replace(string(yamlList)),
		"YAML comments":   "# Ready nodes\n" + strings.ReplaceAll(string(yamlList), "\n", " # note\n"),
		"YAML merge keys": "first: &first " + asJSON[0] + "\nitems:\n- *first\n- {<<: *first, " + asJSON[1][1:],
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

func TestLargeYAMLIsCutBetweenItems(t *testing.T) {
	const count, linesEach = 1000, 7
	for _, indent := range []string{"", "  "} {
		text := bytes.NewBufferString("apiVersion: v1\nitems:\n")
		for i := range count {
			for line := range strings.Lines(fmt.Sprintf("- kind: Node\n  metadata:\n    name: n%d\n    annotations:\n      note: |\n        - %s\n  spec: {}\n", i, strings.Repeat("x", 3000))) {
				text.WriteString(indent + line)
			}
		}
		require.Greater(t, text.Len(), 2*pieceBytes)
		nodes, err := Read("nodes", strings.NewReader(text.String()+"kind: List\n"))
		require.NoError(t, err)
		require.Len(t, nodes, count)
		_, err = Read("nodes", strings.NewReader(text.String()+indent+"- kind: Pod\n"))
		require.ErrorContains(t, err, fmt.Sprintf("nodes:%d:%d: expected a Node", 3+count*linesEach, 3+len(indent)))
	}
}

func TestMistakesHaveAPlaceAndARemedy(t *testing.T) {
	const node = `{"metadata": {"name": "a"}}`
	for text, want := range map[string]string{
		"":                                      "nodes: the file holds no node",
		`{"kind": "List", "items": []}`:         "nodes: the file holds no node",
		"NAME STATUS\nnode1 Ready":              "nodes:1: this is kubectl's output for people",
		"node1   Ready   <none>   4d":           "nodes:1: this is kubectl's output for people",
		"node/a\nnode/b\n":                      "nodes:1: this is kubectl's output for people",
		"Name:   a\nRoles:  <none>\n":           "nodes:1: this is kubectl's output for people",
		"No resources found":                    "nodes:1: expected a List or a Node",
		"kind: Recipe":                          `nodes:1: expected a Node, found a "Recipe"`,
		"items: 3":                              "nodes:1:8: items is not a list",
		"items:\n- metadata: [a]":               "nodes:2: not a node list",
		"items:\n\t- a":                         "nodes:2:1: not valid YAML: a tab",
		"apiVersion: v1\napiVersion: v1":        `nodes:2:1: "apiVersion": duplicate key; it is already set on line 1; if another document starts here`,
		"metadata: {name: a, labels: {b: “4”}}": `nodes:1: "\u201c4\u201d" holds a character outside printable ASCII`,
		"{\"items\": [\n" + node + ",\n  " + node + "]}":         "nodes:3:3: node a is listed twice",
		"{\"items\": [\n" + node:                                 "nodes:2:28: the JSON is cut short",
		"{\"items\": [\n" + node + "]":                           "nodes:2:29: the JSON is cut short",
		"[\n{\"metadata\": }]":                                   "nodes:2:14: not valid JSON",
		"[" + node + ",\n{\"kind\": \"Node\", \"kind\": 1}]":     `nodes:2:18: duplicate key "kind"`,
		`[{"metadata": {"labels": 4}}]`:                          "nodes:1:26: a Node has no such value at /0/metadata/labels",
		node + "\n7":                                             "nodes:2:1: expected a list or a Node, found a lone value",
		"metadata: {name: a}\nspec: {taints: [{effect: never}]}": `the effect "never"`,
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
