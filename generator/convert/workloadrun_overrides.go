package convert

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// override is one of a WorkloadRun's, as fragments.
type override struct {
	at        *yamltree.Node
	condition string // in CEL
	settings  Settings
	// trainerEnv is replaced whole by that of a later override, where other settings merge.
	trainerEnv *yamltree.Node
}

// overrides turns each override into a fragment. A check's own settings would beat those,
// so the ones that an override touches move to a first fragment that always matches.
func (c *converter) overrides(out *check, sources []*yamltree.Node) {
	var all []override
	for _, at := range sources {
		if at != nil {
			all = append(all, c.override(out, at))
		}
	}
	overriding := fragmentsOf(all)
	touched := out.extract(func(key string) bool {
		return slices.ContainsFunc(overriding, func(f fragment) bool { return f.Settings.Has(key) })
	})
	c.out.Spec.Fragments = slices.Concat(fragmentOf("base", out.At, always, touched), overriding)
	for _, f := range c.out.Spec.Fragments {
		f.Settings.Walk(func(n *yamltree.Node) {
			if found := fragmentPlaceholder.FindString(n.Text); found != "" {
				c.messages.Errorf(n, "overrides become fragments, in which %s would be filled in; write it without the braces", found)
			}
		})
	}
}

// fragmentsOf gives each trainerEnv a fragment of its own, which matches only where no later one does.
func fragmentsOf(all []override) []fragment {
	var settings, envs []fragment
	for i, o := range all {
		name, lastToMatch := fmt.Sprintf("override-%d", i+1), o.condition
		for _, later := range all[i+1:] {
			if later.trainerEnv != nil {
				lastToMatch += " && !(" + later.condition + ")"
			}
		}
		settings = append(settings, fragmentOf(name, o.at, o.condition, o.settings)...)
		envs = append(envs, fragmentOf(name+"-env", o.at, lastToMatch, Settings{Env: o.trainerEnv})...)
	}
	return slices.Concat(settings, envs)
}

// fragmentOf returns none if nothing is set.
func fragmentOf(name string, at *yamltree.Node, condition string, settings Settings) []fragment {
	f := fragment{At: at, Name: name, Settings: treeOf(settings, at)}
	if f.Settings == nil {
		return nil
	}
	if condition != always {
		f.When.Expression = text(at.At("when"), condition)
	}
	return []fragment{f}
}

var fragmentPlaceholder = regexp.MustCompile(`\$\{(gpusPerNode|runnerImage|tensorParallel|` + strings.Join(slices.Sorted(maps.Keys(formats.Scripts())), "|") + `)\}`)

// only refuses the fields of a patch that a fragment cannot hold, and returns the patch.
func (c *converter) only(patch *yamltree.Node, keys ...string) *yamltree.Node {
	read[map[string]*yamltree.Node](c, patch)
	for _, field := range patch.Without(keys...).Entries() {
		c.messages.KeyErrorf(field, "this part of an override cannot be converted (here only %s can); remove it, and add its effect to the recipe that `seatrial convert` prints", strings.Join(keys, ", "))
	}
	return patch
}

// descend follows a path through a patch that may hold nothing else on the way.
func (c *converter) descend(patch *yamltree.Node, path ...string) *yamltree.Node {
	for _, key := range path {
		patch = c.only(patch, key).Get(key)
	}
	return patch
}

func (c *converter) override(base *check, at *yamltree.Node) override {
	c.only(at, "when", "jobTemplate", "dependencies", "orchestration")
	o := override{at: at, condition: c.condition(at.Get("when"))}
	for _, dependency := range read[[]*yamltree.Node](c, at.Get("dependencies")) {
		c.runtimePatch(&o.settings, dependency)
	}

	trainer := c.descend(at.Get("jobTemplate"), "spec", "workload", "trainJob", "trainer")
	c.only(trainer, "image", "env", "command", "args", "resourcesPerNode")
	o.trainerEnv, o.settings.Image = c.env(trainer.Get("env")), trainer.Get("image")
	o.settings.Resources = cmp.Or(trainer.Get("resourcesPerNode"), o.settings.Resources)
	o.settings.Command, o.settings.Args = read[[]*yamltree.Node](c, c.unexpanded(trainer.Get("command"))), c.unexpanded(trainer.Get("args"))
	if cmp.Or(plan.Launcher(base.Launcher), plan.LauncherExec) != plan.LauncherExec {
		c.refuse(cmp.Or(trainer.Get("command"), trainer.Get("args")), "this would replace the launcher's own command line, which the runner builds; use framework.exec")
	}

	orchestration := c.only(at.Get("orchestration"), "iterations", "execution")
	execution := c.only(orchestration.Get("execution"), "timeoutPerJob", "maxConcurrent")
	o.settings.Repeat, o.settings.Timeout = orchestration.Get("iterations"), execution.Get("timeoutPerJob")
	o.settings.MaxConcurrent = c.limit(execution.Get("maxConcurrent"))
	c.note(execution, "what this does not name keeps its value, where CRE would reset it")
	return o
}

// runtimePatch reads a patch of the workers' pod in the WorkloadRun's own TrainingRuntime.
func (c *converter) runtimePatch(out *Settings, at *yamltree.Node) {
	if textOf(at.Get("kind")) != "TrainingRuntime" || textOf(at.Get("metadata", "name")) != c.objectName+"-runtime" {
		c.refuse(at, "a run makes no other objects, so only a patch of the TrainingRuntime %s-runtime can be converted; create this one beforehand", c.objectName)
		return
	}
	c.only(c.only(at, "apiVersion", "kind", "metadata", "spec").Get("metadata"), "name")
	for _, job := range read[[]*yamltree.Node](c, c.descend(at.Get("spec"), "template", "spec", "replicatedJobs")) {
		if textOf(job.Get("name")) != "node" {
			c.note(job, "only the pods of the job named node exist here, so this patch is left out")
			continue
		}
		template := c.only(c.descend(job.Without("name"), "template", "spec", "template"), "metadata", "spec")
		metadata := c.only(template.Get("metadata"), "labels", "annotations")
		pod := c.only(template.Get("spec"), "containers", "initContainers", "volumes", "tolerations", "hostNetwork", "priorityClassName", "serviceAccountName")
		out.Labels, out.Annotations = merged(out.Labels, metadata.Get("labels")), merged(out.Annotations, metadata.Get("annotations"))
		out.HostNetwork = cmp.Or(pod.Get("hostNetwork"), out.HostNetwork)
		out.PriorityClassName = cmp.Or(pod.Get("priorityClassName"), out.PriorityClassName)
		out.ServiceAccountName = cmp.Or(pod.Get("serviceAccountName"), out.ServiceAccountName)
		out.Volumes = append(out.Volumes, read[[]*yamltree.Node](c, pod.Get("volumes"))...)
		out.Tolerations = append(out.Tolerations, read[[]*yamltree.Node](c, pod.Get("tolerations"))...)
		out.InitContainers = append(out.InitContainers, c.initContainers(read[[]*yamltree.Node](c, pod.Get("initContainers")))...)
		c.note(pod.Get("tolerations"), "these are added to the other tolerations, where CRE replaces them")
		for _, container := range read[[]*yamltree.Node](c, pod.Get("containers")) {
			if textOf(container.Get("name")) != "node" {
				c.refuse(container, "a pod has one container, named node in CRE; make this an init container with restartPolicy Always")
			}
			c.only(container, "name", "env", "resources", "volumeMounts", "securityContext")
			out.Env, out.Resources = merged(out.Env, c.env(container.Get("env"))), merged(out.Resources, container.Get("resources"))
			out.SecurityContext = merged(out.SecurityContext, container.Get("securityContext"))
			out.VolumeMounts = append(out.VolumeMounts, read[[]*yamltree.Node](c, container.Get("volumeMounts"))...)
		}
	}
}
