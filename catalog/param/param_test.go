package param

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/internal/yamltree"
)

func read[T any](t *testing.T, reader func(*yamltree.Node, *yamltree.Messages) T, text string) (T, string) {
	t.Helper()
	documents, mistakes := yamltree.Read("r.yaml", []byte(text))
	require.Empty(t, mistakes)
	var messages yamltree.Messages
	value := reader(documents[0], &messages)
	return value, messages.Errors().Error()
}

func refuses[T any](t *testing.T, reader func(*yamltree.Node, *yamltree.Messages) T, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		_, mistakes := read(t, reader, text)
		assert.Contains(t, mistakes, want, text)
	}
}

func TestMistakesHaveAPlace(t *testing.T) {
	refuses(t, Resources, map[string]string{
		"[{kind: Deploymnt, name: a, namespace: b}]": `r.yaml:1:9: [0].kind: unknown kind "Deploymnt"; did you mean "Deployment"?`,
		"[{kind: DaemonSet, name: a}]":               "needs its namespace",
		"[{kind: Service, namespace: a}]":            "a name is required",
		"[{kind: A, name: a, apiVersion: a/b/c}]":    "expected an apiVersion",
		"[{kind: Service, nme: a}]":                  `did you mean "name"`,
	})
	refuses(t, Namespaces, map[string]string{"[a, B]": "r.yaml:1:5: [1]: expected the name of a namespace", "a": "expected a list"})
	refuses(t, Labels, map[string]string{"{a b: c}": "the key of a label", "{a: b c}": "the value of a label", "{a: }": "needs a value"})
	refuses(t, Probes, map[string]string{"[]": "at least one", "[rdm]": `did you mean "rdma"`, "[rdma, rdma]": "already"})
	refuses(t, Constraints, map[string]string{
		"[{name: kernal, value: a}]":             `did you mean "kernel"`,
		"[{name: os, value: a, severity: warn}]": "unknown severity",
		"[{name: os}]":                           "expected a condition",
		"[{name: os, value: 'a ||'}]":            "expected a condition",
		"[{name: os, value: '~> 1.2'}]":          "expected a condition",
		"[{name: kernel, value: '>= 6.x'}]":      "is not a version",
	})
}

func TestUnsupportedAssertionsAreRefused(t *testing.T) {
	pod := func(fields string) string { return "[{error: {resource: {kind: Pod, " + fields + "}}}]" }
	test := func(spec string) string {
		return "[{apiVersion: " + chainsawVersion + ", kind: Test, spec: " + spec + "}]"
	}
	refuses(t, Assertions, map[string]string{
		pod("status: {(sum(a)): 1}"):                        "r.yaml:1:42: [0].error.resource.status.(sum(a)): unsupported expression",
		pod("spec: {~.containers: {a: b}}"):                 "iteration",
		pod("spec: {(a)->b: {a: b}}"):                       "bindings",
		pod("spec: {nodeName: ($node)}"):                    "not supported as a value",
		pod("metadata: {name: ($name), namespace: a}"):      "plain name",
		pod("metadata: {labels: {(a): b}}"):                 "key of a label",
		"[{apiVersion: v1, kind: Secret}]":                  "cannot read a Secret",
		"[{assert: {file: a.yaml}}]":                        `unknown field "file"`,
		"[{assert: {}}]":                                    "exactly one",
		"[{assert: {resource: {kind: Pod}}, error: {}}]":    "exactly one",
		"[{assert: {resource: text}}]":                      "a kind is required",
		test("{steps: [{try: [{script: {content: ls}}]}]}"): `unknown field "script"`,
		test("{steps: [{finally: []}]}"):                    `unknown field "finally"`,
		test("{steps: []}"):                                 "asserts nothing",
		`["kind: Pod\nspec: {a: (b)}"]`:                     "r.yaml:1:2: [0]: on line 2 of this text: an expression",
		`["# nothing"]`:                                     "holds no assertion",
	})
}

func TestEveryDocumentOfATextIsRead(t *testing.T) {
	assertions, mistakes := read(t, Assertions, `
- |
  apiVersion: chainsaw.kyverno.io/v1alpha1
  kind: Test
  spec:
    timeouts: {assert: 5m}
    steps:
      - name: up
        try:
          - assert: {resource: {apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: b}}}
          - error: {resource: {apiVersion: v1, kind: Pod, metadata: {namespace: b, labels: {app: a}}, status: {phase: Failed}}}
  ---
  {apiVersion: v1, kind: Namespace, metadata: {name: b}}
  ---
  {apiVersion: chainsaw.kyverno.io/v1alpha1, kind: Test, metadata: {annotations: {aicr/no-op-check: "true"}}}`)
	require.Empty(t, mistakes)
	text, err := json.Marshal(assertions)
	require.NoError(t, err)
	assert.JSONEq(t, `[
		{"step": "up", "timeout": "5m", "apiVersion": "apps/v1", "kind": "Deployment", "namespace": "b", "name": "a"},
		{"step": "up", "forbid": true, "apiVersion": "v1", "kind": "Pod", "namespace": "b", "labels": {"app": "a"}, "pattern": {"status": {"phase": "Failed"}}},
		{"apiVersion": "v1", "kind": "Namespace", "name": "b"}]`, string(text))
}

func TestMismatch(t *testing.T) {
	var object map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(`status: {ready: 1, paused: false, day: "2026-01-02", conditions: [{type: Ready, status: "True"}, {type: Up}]}`), &object))
	for pattern, want := range map[string]string{
		"status: {ready: 1, paused: false, day: 2026-01-02, gone: null}":     "",
		"status: {\"(conditions[?type == 'Ready'])\": [{status: \"True\"}]}": "",
		"status: {(conditions): {(length(@)): 2}}":                           "",
		"status: {(ready > `1`): true}":                                      "status.(ready > `1`) is false, expected true",
		`status: {ready: "1"}`:                                               `doubt: status.ready is 1, expected "1", which is of another type`,
		"status: {conditions: [{status: True}, {}]}":                         `doubt: status.conditions[0].status is "True", expected true, which is of another type`,
		"status: {conditions: [{type: Down, status: True}, {}]}":             `status.conditions[0].type is "Ready", expected "Down"`,
		"status: {day: [a]}":                                                 `doubt: status.day is "2026-01-02", expected a list of 1, which is of another type`,
		"status: {ready: null}":                                              "status.ready is 1, expected null",
		"status: {gone: 0}":                                                  "status.gone is null, expected 0",
		"status: {conditions: [{type: Ready}, {type: Down}]}":                `status.conditions[1].type is "Up", expected "Down"`,
		"status: {gone: []}":                                                 "status.gone is null, expected a list of 0",
		"status: {ready: {a: null}}":                                         "doubt: status.ready is 1, expected a mapping, which is of another type",
		"spec: {(a == b): true}":                                             "spec is null, expected a mapping",
		"status: {(length(gone)): 0, ready: 2}":                              "status.ready is 1, expected 2",
		"status: {(length(gone)): 0}":                                        "doubt: status.(length(gone)): length cannot take null",
	} {
		assertions, mistakes := read(t, Assertions, "[{kind: Pod, "+pattern+"}]")
		require.Empty(t, mistakes, pattern)
		got, err := assertions[0].Mismatch(object)
		if err != nil {
			got = "doubt: " + err.Error()
		}
		assert.Equal(t, want, got, pattern)
	}
}

func TestWholeNumbersOfKubernetesCompare(t *testing.T) {
	assertions, mistakes := read(t, Assertions, "[{kind: Pod, status: {ready: 2, (ready > `1`): true, codes: [1]}}]")
	require.Empty(t, mistakes)
	differs, err := assertions[0].Mismatch(map[string]any{"status": map[string]any{"ready": int64(2), "codes": []any{int64(1)}}})
	require.NoError(t, err)
	assert.Empty(t, differs)
}

func TestAllows(t *testing.T) {
	for _, c := range []struct {
		condition, actual string
		allowed, doubt    bool
	}{
		{">= 1.32.4", "v1.33.1-eks-abc", true, false},
		{">= 1.32.4", "v1.32.3", false, false},
		{">= 1.9", "1.10", true, false},
		{"> 1.32", "1.32.4", false, false},
		{"<= 1.32", "1.32.4", true, false},
		{">= 1.32.4", "1.32", false, true},
		{">= 1.32.4", "1.33", true, false},
		{">=1.32 <1.34", "1.34.0", false, false},
		{"< 1.30 || >= 1.32 < 1.35", "1.34.0", true, false},
		{"== 1.32", "v1.32.0", true, false},
		{"= 1.32", "1.32.1", false, false},
		{"!= 1.32.1", "v1.32.1+k3s1", false, false},
		{"!= 1.32.1", "latest", false, true},
		{"!= rhel", "ubuntu", true, false},
		{"ubuntu", "Ubuntu", false, false},
		{"22.04 || 24.04", "24.04", true, false},
		{">= 6.8", "6.8.0-1024-nvidia-64k", true, false},
		{">= 5.14", "5.14.0-427.13.1.el9_4.x86_64", true, false},
		{">= 6.8.0-1030", "6.8.0-1024-aws", false, false},
		{">= 1.33.1-gke.900", "v1.33.1-gke.1000", true, false},
		{">= 1.33.1-gke.900", "v1.33.1", false, true},
		{"< 2", "latest", false, true},
	} {
		allowed, err := Constraint{Value: c.condition}.Allows(c.actual)
		assert.Equal(t, c.allowed, allowed, "%+v", c)
		assert.Equal(t, c.doubt, err != nil, "%+v: %v", c, err)
	}
}
