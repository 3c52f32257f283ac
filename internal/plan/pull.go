package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Pull is an image that checks need on their nodes, with what lets the kubelet fetch it.
type Pull struct {
	Image   string                        `json:"image"`
	Secrets []corev1.LocalObjectReference `json:"secrets,omitempty"`
	// Account may bring pull secrets of its own.
	Account string   `json:"account,omitempty"`
	Checks  []string `json:"checks"`
}

// Pulls lists the images that can be fetched ahead of a step, which takes knowing its nodes.
func (s Step) Pulls() []Pull {
	if s.Scope == ScopeOnce || s.Skip != "" {
		return nil
	}
	return s.Images()
}

// Images lists those that a step's pods may fetch from a registry, in the order in which they do.
func (s Step) Images() (pulls []Pull) {
	w := &s.Workload
	add := func(image string, policy corev1.PullPolicy) {
		if policy != corev1.PullNever && !slices.ContainsFunc(pulls, func(p Pull) bool { return p.Image == image }) {
			pulls = append(pulls, Pull{Image: image, Secrets: w.ImagePullSecrets, Account: w.ServiceAccountName, Checks: []string{s.Name}})
		}
	}
	for _, volume := range w.Volumes {
		if volume.Image != nil {
			add(volume.Image.Reference, volume.Image.PullPolicy)
		}
	}
	for _, container := range w.InitContainers {
		add(container.Image, container.ImagePullPolicy)
	}
	add(w.Image, w.ImagePullPolicy)
	return pulls
}

// PullsAfter lists, in running order, the pulls of the selected checks that follow one.
func (o Outline) PullsAfter(check string, selects func(string) bool) (pulls []Pull) {
	var inRack, later []string
	for _, each := range o.Checks {
		if each.Scope.InRack() {
			inRack = append(inRack, each.Name)
		} else {
			later = append(later, each.Name)
		}
	}
	order, listed := slices.Concat(inRack, later), map[int]bool{}
	for _, name := range order[slices.Index(order, check)+1:] {
		for i, pull := range o.Pulls {
			if !listed[i] && selects(name) && slices.Contains(pull.Checks, name) {
				listed[i], pulls = true, append(pulls, pull)
			}
		}
	}
	return pulls
}
