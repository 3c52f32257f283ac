package schema_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/catalog/loader"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
	"github.com/seatrial/seatrial/platforms/fragment"
)

// Each of these lays some fields over a place in a recipe that is otherwise sound.

func inRoot(fields string) string {
	return "{<<: {apiVersion: seatrial.dev/v1, kind: Recipe, metadata: {name: r}, spec: {checks: [{use: gpu-inventory}]}}, " + fields + "}"
}

func inSpec(fields string) string {
	return inRoot("spec: {<<: {checks: [{use: gpu-inventory}]}, " + fields + "}")
}

func inCheck(fields string) string {
	return inSpec("checks: [{<<: {name: own, scope: rack, image: tool, command: [run]}, " + fields + "}]")
}

func inStep(fields string) string {
	return inSpec("setup: [{<<: {name: up, image: tool, command: [run]}, " + fields + "}]")
}

func inEntry(fields string) string {
	return inSpec("catalog: [{<<: {name: own, settings: {scope: node, image: tool, command: [run]}}, " + fields + "}], checks: [{use: own}]")
}

func inFragment(fields string) string {
	return inSpec("fragments: [{<<: {name: own}, " + fields + "}]")
}

func onlyCheck(fields string) string { return inSpec("checks: [{" + fields + "}]") }

func under(place func(string) string, format string) func(string) string {
	return func(fields string) string { return place(fmt.Sprintf(format, fields)) }
}

func TestLooseSpellingsValidate(t *testing.T) {
	for _, text := range []string{
		inSpec("platform: OnPrem, gpu: GB300, failOnFlaky: 'TRUE', maxDuration: 100h 30m"),
		inSpec("target: {minCoverage: 99.5 %, expectNodes: '144', nodeSelector: {a: true, b: 1.50}, nodes: [7]}"),
		inSpec("schedule: {cron: '@daily', finishBy: 06:00}, results: null, defaults: {retryOn: [Error, FAILED]}"),
		inRoot("metadata: {name: 2026, labels: {day: 2026-01-02}}"),
		inCheck("scope: Fleet, launcher: MPI, imagePullPolicy: ifnotpresent, command: [run, 50, true], timeout: 1.5h"),
		inCheck("env: {A: 0, B: false, C: null, D: {value: 1}, E: {valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}}"),
		inCheck("env: [{name: A, value: 0}, {name: B}, {name: E, valueFrom: {secretKeyRef: {name: s, key: k, optional: true}}}]"),
		inCheck("volumes: {dshm: null, data: {secret: {secretName: s, defaultMode: 0755}}}, volumeMounts: {/data: {name: data}}"),
		inCheck("volumes: [{name: data, emptyDir: {sizeLimit: 1e9}}], volumeMounts: [{name: data, mountPath: /data}]"),
		inCheck("initContainers: {wait: {image: tool, restartPolicy: Always, readinessProbe: {httpGet: {port: 80}}}}"),
		inCheck("imagePullSecrets: {mirror: {}}, resources: {requests: {cpu: 0.5, memory: 1Gi}, limits: {cpu: 1500m, memory: null}}"),
		inCheck("computeDomain: {waitForAll: true}, use: null, with: null, retries: 0x2"),
		onlyCheck("use: dcgm-diag, with: {level: '2', port: null}, timeout: null, name: ''"),
		onlyCheck("use: nccl-all-reduce, with: {maxBytes: 1024}, computeDomain: False, tolerations: null"),
		onlyCheck("use: constraints, with: {constraints: [{name: osVersion, value: 24.04}]}"),
		onlyCheck("use: expected-resources, with: {resources: [{kind: Pod, name: a, namespace: b}], asserts: [{kind: Pod}, 'kind: Pod']}"),
		inEntry("parameters: {n: {type: integer, default: 2}}, settings: {scope: node, image: tool, command: [run], retries: '${n}', timeout: '${n}m'}"),
		inFragment("when: {gpu: GB300, platform: {notIn: [AWS]}, family: diagnostics, expression: 'true'}, runner: {tolerations: [{operator: Exists}]}"),
		inSpec("fragments: [{name: all, settings: {command: [run]}}], defaults: {image: tool}, checks: [{name: own, scope: node}]"),
	} {
		assert.NoError(t, compiles(text), text)
		assert.NoError(t, validate(t, text), text)
	}
}

func TestMistakesAreRefusedByBoth(t *testing.T) {
	for _, mistake := range []struct{ text, at string }{
		{inRoot("kind: recipe"), "/kind"},
		{inRoot("apiVersion: seatrial.dev/v2"), "/apiVersion"},
		{inRoot("metadata: {namespace: a}"), "/metadata"},
		{inRoot("metadata: {name: My_Recipe}"), "/metadata/name"},
		{inRoot("metadata: {name: null}"), "/metadata/name"},
		{inRoot("spec: {gpu: gb300}"), "/spec"},
		{inSpec("checks: []"), "/spec/checks"},
		{inSpec("checks: [gpu-inventory]"), "/spec/checks/0"},
		{inSpec("checks: [null]"), "/spec/checks/0"},
		{inSpec("gpus: gb300"), "/spec"},
		{inSpec("gpu: gb900"), "/spec/gpu"},
		{inSpec("maxDuration: 2d"), "/spec/maxDuration"},
		{inSpec("target: {minCoverage: 90}"), "/spec/target/minCoverage"},
		{inSpec("target: {expectNodes: 1.5}"), "/spec/target/expectNodes"},
		{inSpec("target: {idleOnly: maybe}"), "/spec/target/idleOnly"},
		{inSpec("schedule: {timezone: UTC}"), "/spec/schedule"},
		{inSpec("defaults: {timeout: 5m}"), "/spec/defaults"},
		{inSpec("runner: {imagePullSecrets: {mirror: {}}}"), "/spec/runner/imagePullSecrets"},
		{inSpec("teardown: [{name: down, image: tool}]"), "/spec/teardown/0"},
		{inStep("scope: node"), "/spec/setup/0"},
		{inStep("image: null"), "/spec/setup/0/image"},
		{inCheck("timeout: 30"), "/spec/checks/0/timeout"},
		{inCheck("timeout: '30'"), "/spec/checks/0/timeout"},
		{inCheck("timeot: 30m"), "/spec/checks/0"},
		{inCheck("scope: cluster"), "/spec/checks/0/scope"},
		{inCheck("scope: null"), "/spec/checks/0"},
		{inCheck("parser: NCCL"), "/spec/checks/0/parser"},
		{inCheck("command: run --fast"), "/spec/checks/0/command"},
		{inCheck("retryOn: [flaky]"), "/spec/checks/0/retryOn/0"},
		{inCheck("with: {level: 3}"), "/spec/checks/0"},
		{inCheck("computeDomain: wait"), "/spec/checks/0/computeDomain"},
		{inCheck("env: [A=1]"), "/spec/checks/0/env/0"},
		{inCheck("env: {A: [1]}"), "/spec/checks/0/env/A"},
		{inCheck("resources: {limits: {memory: 16GB}}"), "/spec/checks/0/resources/limits/memory"},
		{inCheck("volumes: [{emptyDir: {}}]"), "/spec/checks/0/volumes/0"},
		{inCheck("volumes: {data: {emptydir: {}}}"), "/spec/checks/0/volumes/data"},
		{onlyCheck("name: own, image: tool, command: [run]"), "/spec/checks/0"},
		{onlyCheck("use: constraints"), "/spec/checks/0"},
		{onlyCheck("use: dcgm-diag, with: {depth: 3}"), "/spec/checks/0/with"},
		{onlyCheck("use: dcgm-diag, with: {level: 5}"), "/spec/checks/0/with/level"},
		{onlyCheck("use: nvbandwidth, with: {level: 1}"), "/spec/checks/0/with"},
		{onlyCheck("use: nccl-all-reduce, with: {maxBytes: 16GB}"), "/spec/checks/0/with/maxBytes"},
		{onlyCheck("use: gpu-readiness, with: {probes: [gpu]}"), "/spec/checks/0/with/probes/0"},
		{inEntry("settings: null"), "/spec/catalog/0/settings"},
		{inEntry("parameters: {n: {default: 1}}"), "/spec/catalog/0/parameters/n"},
		{inFragment("when: {gpu: [gb300]}"), "/spec/fragments/0/when/gpu"},
		{inFragment("when: {scope: cluster}"), "/spec/fragments/0/when/scope"},
		{inFragment("settings: {use: gpu-inventory}"), "/spec/fragments/0/settings"},
	} {
		assert.Error(t, compiles(mistake.text), mistake.text)
		assert.ErrorContains(t, validate(t, mistake.text), "at '"+mistake.at+"':", mistake.text)
	}
}

// TestWhatCompilesValidates tries values of every shape in every field, so that a new field or form is tested unasked.
func TestWhatCompilesValidates(t *testing.T) {
	values := []string{
		"null", "''", "word", "0", "3", "'3'", "0.5", "true", "'False'", "'yes'", "90s", "50%", "Node", "/a", "a.b/c", "'${gpusPerNode}'",
		"[]", "[word]", "[3]", "[{name: a}]", "[{key: a}]", "{}", "{a: 1}", "{a: null}", "{a: {}}", "{a: [/b]}", "{in: []}",
	}
	type place struct {
		keys   []string
		recipe func(fields string) string
	}
	places := []place{
		{yamltree.Keys[recipe.Recipe](), inRoot},
		{yamltree.Keys[recipe.Metadata](), under(inRoot, "metadata: {<<: {name: r}, %s}")},
		{yamltree.Keys[recipe.Spec](), inSpec},
		{yamltree.Keys[recipe.Target](), under(inSpec, "target: {%s}")},
		{yamltree.Keys[recipe.Runner](), under(inSpec, "runner: {%s}")},
		{yamltree.Keys[recipe.Results](), under(inSpec, "results: {%s}")},
		{yamltree.Keys[recipe.Outliers](), under(inSpec, "outliers: {%s}")},
		{yamltree.Keys[recipe.Schedule](), under(inSpec, "schedule: {<<: {cron: '@daily'}, %s}")},
		{yamltree.Keys[recipe.Check](), inCheck},
		{[]string{"name", "image", "command"}, inStep},
		{yamltree.Keys[loader.Entry](), inEntry},
		{yamltree.Keys[loader.Parameter](), under(inEntry, "parameters: {p: {<<: {type: text}, %s}}")},
		{yamltree.Keys[loader.Variant](), under(inEntry, "variants: [{%s}]")},
		{yamltree.Keys[loader.Floor](), under(inEntry, "floors: [{<<: {gpu: gb300}, %s}]")},
		{yamltree.Keys[fragment.Fragment](), inFragment},
		{yamltree.Keys[fragment.When](), under(inFragment, "when: {%s}")},
		{yamltree.Keys[recipe.Settings](), under(inFragment, "settings: {%s}")},
	}
	builtIn, err := loader.BuiltIn()
	require.NoError(t, err)
	for _, entry := range builtIn.Entries {
		places = append(places, place{entry.ParameterNames(), under(onlyCheck, "use: "+entry.Name+", with: {%s}")})
	}

	for _, place := range places {
		for _, key := range place.keys {
			refused := 0
			for _, value := range values {
				text := place.recipe(key + ": " + value)
				if marked := validate(t, text); marked != nil {
					refused++
					assert.Error(t, compiles(text), "%s\ncompiles, yet %v", text, marked)
				}
			}
			assert.NotZero(t, refused, "the schema takes anything in %s", place.recipe(key+": ANYTHING"))
		}
	}
}
