package workload

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/agent"
)

// markSecrets gives the container each Secret value a second time, under a name by which the agent knows to mask it.
// That way neither the agent nor the runner needs the right to read Secrets.
func markSecrets(container *corev1.Container) {
	for _, variable := range container.Env {
		if variable.ValueFrom != nil && variable.ValueFrom.SecretKeyRef != nil {
			container.Env = append(container.Env, corev1.EnvVar{Name: agent.EnvMaskPrefix + variable.Name, ValueFrom: variable.ValueFrom})
		}
	}
	for i, source := range container.EnvFrom {
		if source.SecretRef != nil {
			container.EnvFrom = append(container.EnvFrom, corev1.EnvFromSource{Prefix: fmt.Sprintf("%s%d_", agent.EnvMaskPrefix, i), SecretRef: source.SecretRef})
		}
	}
}

func secretMounts(mounts []corev1.VolumeMount, volumes []corev1.Volume) []string {
	var paths []string
	for _, mount := range mounts {
		if slices.ContainsFunc(volumes, func(v corev1.Volume) bool {
			return v.Name == mount.Name && (v.Secret != nil || v.Projected != nil &&
				slices.ContainsFunc(v.Projected.Sources, func(p corev1.VolumeProjection) bool { return p.Secret != nil || p.ServiceAccountToken != nil }))
		}) {
			paths = append(paths, mount.MountPath)
		}
	}
	return paths
}

// unmasked names the init containers that can read a Secret. No agent runs in them to mask it.
func unmasked(initContainers []corev1.Container, volumes []corev1.Volume) []string {
	var names []string
	for _, container := range initContainers {
		if seesSecrets(container, volumes) {
			names = append(names, container.Name)
		}
	}
	return names
}

// seesSecrets reports whether a container's log could hold a Secret's value.
func seesSecrets(container corev1.Container, volumes []corev1.Volume) bool {
	return len(secretMounts(container.VolumeMounts, volumes)) > 0 ||
		slices.ContainsFunc(container.Env, func(v corev1.EnvVar) bool { return v.ValueFrom != nil && v.ValueFrom.SecretKeyRef != nil }) ||
		slices.ContainsFunc(container.EnvFrom, func(s corev1.EnvFromSource) bool { return s.SecretRef != nil })
}
