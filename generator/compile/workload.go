package compile

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// workload validates the pod settings and carries them over. Devices are added by resolveDevices.
func (c *compiler) workload(at *yamltree.Node, settings recipe.Settings) plan.Workload {
	c.validatePod(at, settings.Pod)
	workload := plan.Workload{
		Image:              settings.Image,
		ImagePullPolicy:    corev1.PullPolicy(settings.ImagePullPolicy),
		Command:            slices.Concat(settings.Command, settings.Args),
		Verify:             settings.Verify,
		WorkingDir:         settings.WorkingDir,
		EnvFrom:            settings.EnvFrom,
		SearchPaths:        settings.SearchPaths,
		Resources:          corev1.ResourceRequirements{Requests: settings.Resources.Requests, Limits: settings.Resources.Limits},
		Tolerations:        settings.Tolerations,
		Volumes:            settings.Volumes,
		VolumeMounts:       c.mounts(at.At("volumeMounts"), settings.VolumeMounts, settings.Volumes),
		InitContainers:     settings.InitContainers,
		SecurityContext:    settings.SecurityContext,
		HostNetwork:        settings.HostNetwork,
		ImagePullSecrets:   settings.ImagePullSecrets,
		Labels:             settings.Labels,
		Annotations:        settings.Annotations,
		ServiceAccountName: settings.ServiceAccountName,
		PriorityClassName:  settings.PriorityClassName,
		RuntimeClassName:   settings.RuntimeClassName,
		SchedulerName:      settings.SchedulerName,
	}
	if len(settings.Command) == 0 || settings.Command[0] == "" {
		c.messages.Errorf(at.At("command"), "a command is required, because the runner replaces the image's entrypoint")
	}
	if settings.Verify != nil && (len(settings.Verify) == 0 || settings.Verify[0] == "") {
		c.messages.Errorf(at.At("verify"), "verify needs a command; remove it to verify nothing")
	}
	c.resolveLauncher(&workload, at, settings)
	c.resolveEnv(&workload, at, settings.Env)
	c.resolveFiles(&workload, at, settings.Files)
	return workload
}

func (c *compiler) resolveLauncher(workload *plan.Workload, at *yamltree.Node, settings recipe.Settings) {
	workload.Launcher = cmp.Or(plan.Launcher(settings.Launcher), plan.LauncherExec)
	if workload.Launcher == plan.LauncherExec {
		for _, key := range []string{"launcherPath", "launcherArgs"} {
			if value := at.Get(key); value != nil && !value.Layer.BuiltIn {
				c.messages.Errorf(value, "%s needs launcher mpi or torch", key)
			}
		}
		return
	}
	workload.LauncherPath, workload.LauncherArgs = settings.LauncherPath, settings.LauncherArgs
	if plan.Scope(settings.Scope) == plan.ScopeOnce {
		c.messages.Errorf(at.At("launcher"), "launcher %s starts ranks on nodes, so it needs scope node, rack or fleet", workload.Launcher)
	}
	if at.Has("verify") {
		c.messages.Errorf(at.At("verify"), "verify needs launcher exec; make it a check of its own that needs this one")
	}
}

// resolveContract makes a validator exclusive, since some start GPU pods on nodes of their own choosing.
func (c *compiler) resolveContract(s *step, settings recipe.Settings) {
	if settings.Contract == "" {
		return
	}
	s.Exclusive, s.Workload.Contract = true, plan.Contract(settings.Contract)
	if s.Scope != plan.ScopeOnce {
		c.messages.Errorf(s.at.At("scope"), "an AICR validator is one pod, so it needs scope once")
	}
	if settings.ServiceAccountName == "" && s.Skip == "" {
		c.messages.Errorf(s.at, "an AICR validator needs wide rights; give this check the serviceAccountName of an account that has them")
	}
	c.refuseFields(s.at, []string{"verify", "parser"}, "cannot be used with an AICR validator, whose exit code is its verdict")
}
