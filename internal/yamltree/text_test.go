package yamltree

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTextKeepsItsValue(t *testing.T) {
	for text, want := range map[string]string{
		"a: |\r\n  one\r\n  two\r\n": "one\ntwo\n",
		"a: >\r\n  one\r\n  two\r\n": "one two\n",
		`{"a": "x\/y"}`:              "x/y",
		`{"a": "\ud83d\ude80"}`:      "🚀",
		`{"a": 1.10}`:                "1.10",
		`{"a": true}`:                "true",
		"a: it’s “fine”":             "it’s “fine”",
		"a: “this” tray is away":     "“this” tray is away",
		"a: 10\u00a0GB":              "10\u00a0GB",
		"a: '“kept”'":                "“kept”",
		"a: \"\u00a0kept\"":          "\u00a0kept",
	} {
		document := mustRead(t, "f", text)
		require.Equal(t, want, document.Get("a").Text, text)
		require.Empty(t, Mistyped(document), text)
	}
}

func TestJSONDocumentsKeepTheirPositions(t *testing.T) {
	documents, mistakes := Read("f", []byte("{\"é\": [1, {\"b\": 2}]}\r\n{\n\t\"c\": null, \"d\":\n  \"x\"}"))
	require.Empty(t, mistakes)
	require.Len(t, documents, 2)
	require.Equal(t, "f:1:17", documents[0].Get("é").Item(1).Get("b").String())
	require.Equal(t, "f:3:13", documents[1].Fields[1].KeyAt.String())
	require.Equal(t, "f:4:3", documents[1].Get("d").String())
	require.False(t, documents[1].Has("c"))
}

func TestMistypedTextGetsItsPlaceAndCause(t *testing.T) {
	far := "top:\n" + strings.Repeat("  - filler\n", 300)
	for text, want := range map[string]string{
		"a:\n  b: 1\n\tc: 2\n":                      "f:3:1: not valid YAML: a tab",
		"a:\n  - b: 1\n    c: 2\n   d: 3\n":         "f:4: not valid YAML: did not find expected '-' indicator; line it up",
		far + "  odd: 1\n" + far:                    "f:302: not valid YAML: did not find expected '-' indicator",
		"a: b: c\nd: 1\n":                           "f:1: not valid YAML: mapping values are not allowed",
		"a: 1\nb: *none\nc: 2\n":                    "f:2: not valid YAML: unknown anchor",
		"a: 1\nb: \"C:\\dir\"\nc: 2\n":              `f:2: not valid YAML: found unknown escape character; between double quotes, write \ as \\`,
		"a: 1\nb: [x, y\nc: 2\n":                    "f:2: not valid YAML: did not find expected ',' or ']'",
		"{\n \"a\": 1,\n \"b\": \"\"\n \"c\": 3\n}": "f:3: not valid YAML: did not find expected ',' or '}'",
		"// note\n\n{\"a\": 1}":                     "start a comment with #",
		"```yaml\na: 1\n```":                        "f:1: not valid YAML: found character that cannot start any token; quote text that starts with @, % or `, and remove any Markdown fence",
		"%YAML 1.2\n---\na: 1":                      "f:1: not valid YAML: found incompatible YAML document; remove the %YAML line",
		"a: 1\nb: 2 # caf\xe9\n":                    "f:2:11: the byte 0xE9 is not UTF-8",
		"a\x00:\x00":                                "f:1:2: a NUL character",
		"a: 1\nb: \x1b[0m":                          "f:2:4: the control character U+001B",
		"a: “1”":                                    "f:1:4: a: a curly quote",
		"a: [‘x, y’]":                               "f:1:5: a[0]: a curly quote",
		"“a”: 1":                                    "f:1:1: “a”: a curly quote",
		"a: “x: y”":                                 "f:1:4: not valid YAML: a curly quote",
		"a:\u00a01\nb: 2":                           "f:1:3: not valid YAML: a no-break or invisible space (U+00A0)",
		"a: 1\nb:\u00a02\nc: 3":                     "f:2:3: not valid YAML: a no-break or invisible space (U+00A0)",
		"a:\n\u00a0\u00a0b: 1":                      "f:2:1: \u00a0\u00a0b: a no-break or invisible space (U+00A0)",
		"a: {b:\u00a01}":                            "f:1:5: a.b:\u00a01: a no-break or invisible space (U+00A0)",
		"a: 1\u200b":                                "f:1:4: a: a no-break or invisible space (U+200B)",
		`{"a": 1, "a": 2}`:                          "f:1:10: a: duplicate key; it is already set on line 1",
		"apiVersion: a\napiVersion: a":              "put a line of --- before it",
		"a: {<<: {x: 1}, <<: {x: 2}}":               `f:1:17: a: an earlier << also sets "x"`,
	} {
		documents, mistakes := Read("f", []byte(text))
		mistakes = append(mistakes, Mistyped(documents...)...)
		require.Len(t, mistakes, 1, text)
		require.ErrorContains(t, mistakes, want)
	}
}

func TestACountIsNeverOctal(t *testing.T) {
	var into struct {
		Counts []int `json:"counts"`
		Mode   int32 `json:"mode"`
	}
	var messages Messages
	require.True(t, Decode(mustRead(t, "f", "counts: [0144, 018, 01_000, 07, 0, 0o10, 1_000]\nmode: 0400"), &into, &messages))
	require.Equal(t, []int{144, 18, 1000, 7, 0, 8, 1000}, into.Counts)
	require.EqualValues(t, 0o400, into.Mode)
	require.EqualError(t, Errors(messages.Notices()), `f:1:10: counts[0]: this is read as 144, but its leading 0 makes it octal to other YAML readers; write 144
f:1:16: counts[1]: this is read as 18, but its leading 0 makes it octal to other YAML readers; write 18
f:1:21: counts[2]: this is read as 1000, but its leading 0 makes it octal to other YAML readers; write 1000`)
}
