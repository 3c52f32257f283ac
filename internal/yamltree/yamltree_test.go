package yamltree

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func mustRead(t *testing.T, file, text string) *Node {
	t.Helper()
	documents, mistakes := Read(file, []byte(text))
	require.Empty(t, mistakes)
	require.Len(t, documents, 1)
	return documents[0]
}

func TestReadTakesFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "a: {x: 1, z: two}\nb: {x: 1, z: three}\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":             "\ufeff" + clean,
		"UTF-16":          utf16,
		"empty documents": "---\n# nothing\n---\n" + clean + "---\n",
		"JSON":            "{\n\t\"b\": {\"z\": \"three\", \"x\": 1},\n\t\"a\": {\"x\": 1, \"z\": \"two\"}\n}",
		"BOM after cat":   "# first file\n\ufeff---\n\ufeff" + clean,
		"JSON escapes":    "\t" + `{"a": {"x": 1, "z": "t\u0077o"}, "b": {"x": 1, "z"` + "\n" + `: "three"}}`,
		"two merge keys":  "a: &a {x: 1, z: two}\nb: {<<: *a, <<: {x: 1, z: four}, z: three}",
		"merge key":       "a: &a {x: 1, z: two}\nb: {z: three, <<: *a}",
		"merge list":      "a: &a {x: 1, z: two}\nb: {<<: [{z: three}, *a]}",
	} {
		require.True(t, mustRead(t, "f", clean).Equal(mustRead(t, "f", text)), name)
	}
}

func TestReadRefusesWhatIsPastItsLimits(t *testing.T) {
	var bomb, keys strings.Builder
	bomb.WriteString("l0: &l0 [x, x, x, x]\n")
	for level := 1; level < 30; level++ {
		fmt.Fprintf(&bomb, "l%d: &l%[1]d [%s]\n", level, strings.Repeat(fmt.Sprintf("*l%d,", level-1), 4))
	}
	for key := range MaxKeys + 1 {
		fmt.Fprintf(&keys, "k%d: x\n", key)
	}
	for want, text := range map[string]string{
		"file is larger than the limit of 1 MiB": strings.Repeat("#", MaxFileBytes+1),
		"nest deeper":                            strings.Repeat("[", 100) + strings.Repeat("]", 100),
		"refer to itself":                        "a: &a {<<: *a}",
		"more values than":                       "a: &a {" + strings.Repeat("<<: [],", MaxKeys) + "}\nb: [" + strings.Repeat("*a,", 100) + "]",
		"limit of 64 levels":                     strings.Repeat("[", 20_000),
		"more keys":                              keys.String(),
		"more values":                            bomb.String(),
		"larger than the limit of 16 MiB":        "a: &a " + strings.Repeat("x", 1<<19) + "\nb: [" + strings.Repeat("*a,", 40) + "]",
	} {
		_, mistakes := Read("f", []byte(text))
		require.Len(t, mistakes, 1, want)
		require.ErrorContains(t, mistakes, want)
	}
}

func TestDecodeReadsKubernetesTypes(t *testing.T) {
	var pod corev1.PodSpec
	var messages Messages
	require.True(t, Decode(mustRead(t, "f", `
volumes: [{name: v, secret: {secretName: s, defaultMode: 0400}}]
containers:
  - args: [010, 1.50, true, 1e3]
    resources: {limits: {cpu: 0.5}}
    readinessProbe: {tcpSocket: {port: 22}}
`), &pod, &messages))
	require.EqualValues(t, 0o400, *pod.Volumes[0].Secret.DefaultMode)
	require.Equal(t, []string{"010", "1.50", "true", "1e3"}, pod.Containers[0].Args)
	require.Equal(t, "500m", pod.Containers[0].Resources.Limits.Cpu().String())
	require.Equal(t, intstr.FromInt32(22), pod.Containers[0].ReadinessProbe.TCPSocket.Port)
}

func TestDecodeReportsEveryMistakeOnce(t *testing.T) {
	var messages Messages
	node := mustRead(t, "f", "hostNetwork: 1\ncontainers:\n  - imag: x\n    resources: {limits: {cpu: 1e999999999}}\n")
	require.False(t, Decode(node, new(corev1.PodSpec), &messages))
	messages.Errorf(node.Get("hostNetwork"), "a consequence of the first")
	require.EqualError(t, messages.Errors(), `f:1:14: hostNetwork: expected true or false, found "1"
f:3:5: containers[0].imag: unknown field "imag"; did you mean "image"?
f:4:31: containers[0].resources.limits.cpu: "1e999999999" is not a Kubernetes quantity; write it like 4, 500m or 16Gi`)
}

func TestMerge(t *testing.T) {
	rules := Rules{"whole": {Key: "name", Whole: true}, "deep": {Key: "name"}, "all": {Accumulate: true}}
	for _, c := range []struct{ below, above, want string }{
		{"m: {a: 1, b: 2}", "m: {b: 3, c: 4}", "m: {a: 1, b: 3, c: 4}"},
		{"m: {a: 1, b: 2}", "m: {a: null}", "m: {a: null, b: 2}"},
		{"l: [1, 2]", "l: [3]", "l: [3]"},
		{"all: [{a: 1, b: 2}]", "all: [{b: 2, a: 1}, {a: 3}]", "all: [{a: 1, b: 2}, {a: 3}]"},
		{"whole: [{name: a, x: 1}, {name: b}]", "whole: [{name: a, z: 2}]", "whole: [{name: a, z: 2}, {name: b}]"},
		{"whole: [{name: a}, {name: b}]", "whole: {a: null, c: {x: 1}}", "whole: [{name: b}, {name: c, x: 1}]"},
		{"deep: [{name: a, x: 1}]", "deep: [{name: a, z: 2}]", "deep: [{name: a, x: 1, z: 2}]"},
	} {
		var messages Messages
		below := mustRead(t, "below", c.below)
		require.True(t, mustRead(t, "want", c.want).Equal(rules.Merge(&messages, below, mustRead(t, "above", c.above))), c.want)
		require.Empty(t, messages.Errors())
		require.True(t, mustRead(t, "below", c.below).Equal(below), "merging changed a layer")
	}
}

func TestARemovalHidesEveryLayerBelowIt(t *testing.T) {
	rules := Rules{"named": {Key: "name"}, "all": {Accumulate: true}}
	merged := rules.Merge(new(Messages),
		mustRead(t, "f", "{m: {a: 1}, all: [1], named: [{name: a, x: 1}, {name: b}]}"),
		mustRead(t, "f", "{m: null, all: null, named: {a: null}}"),
		mustRead(t, "f", "{m: {b: 2}, all: [2], named: [{name: a, z: 2}]}"))
	require.Equal(t, "{m: {b: 2}, all: [2], named: [{name: b}, {name: a, z: 2}]}", merged.Flow())
}

func TestMergeKeepsOrigins(t *testing.T) {
	merged := Rules{}.Merge(new(Messages), mustRead(t, "below", "m: {a: 1, b: 2}"), mustRead(t, "above", "\nm: {b: 3}"))
	require.Equal(t, "below:1:8", merged.Get("m", "a").String())
	require.Equal(t, "above:2:8", merged.Get("m", "b").String())
}

func TestMergeRefusesAmbiguousLists(t *testing.T) {
	var messages Messages
	Rules{"l": {Key: "name"}}.Merge(&messages, mustRead(t, "f", "l:\n- name: a\n- name: a\n- b"))
	require.EqualError(t, messages.Errors(), `f:3:9: l[1].name: "a" is already in this list, on line 2
f:4:3: l[2]: expected a mapping with a name, such as {name: ...}`)
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"a: &a [1, {b: *a}]", "containers: [{<<: {name: x}, args: [1]}]\n---\n{}", "? [a]\n: !x b", `{"a": [1, null, "\/"]} [true]`, "a:\u00a0“b”\n\tc: d"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		documents, mistakes := Read("f", data)
		require.False(t, documents != nil && mistakes != nil)
		for _, mistake := range mistakes {
			require.Positive(t, mistake.Line, mistake)
		}
		for _, document := range documents {
			var messages Messages
			require.True(t, document.Equal(Rules{}.Merge(&messages, document, document)))
			require.Equal(t, Decode(document, new(corev1.PodSpec), &messages), messages.Count() == 0)
		}
	})
}
