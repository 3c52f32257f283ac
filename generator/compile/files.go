package compile

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// resolveFiles refuses what could not be mounted: each file's folder is a read-only volume, which can hold no other mount.
func (c *compiler) resolveFiles(workload *plan.Workload, at *yamltree.Node, files map[string]string) {
	if len(files) == 0 {
		return
	}
	workload.Files = files
	mounts := slices.Clone(workload.VolumeMounts)
	for _, container := range workload.InitContainers {
		mounts = append(mounts, container.VolumeMounts...)
	}
	aboveFiles := map[string]bool{}
	for name := range files {
		for above := path.Dir(path.Dir(name)); !aboveFiles[above]; above = path.Dir(above) {
			aboveFiles[above] = true
		}
	}
	for _, field := range at.Get("files").Entries() {
		folder := path.Dir(field.Key)
		switch {
		case field.Value.Kind == yamltree.Null:
			continue
		case !path.IsAbs(field.Key) || path.Clean(field.Key) != field.Key || folder == "/" || !dataKey.accepts(path.Base(field.Key)):
			c.messages.KeyErrorf(field, "expected a path such as /config/train.py: absolute, in a folder, and with a name of %s", dataKey.rule)
		case strings.HasPrefix(folder+"/", plan.AgentDir+"/"):
			c.messages.KeyErrorf(field, "%s is where the runner mounts its own files; choose another path", plan.AgentDir)
		case slices.ContainsFunc(mounts, func(m corev1.VolumeMount) bool { return strings.HasPrefix(path.Clean(m.MountPath)+"/", folder+"/") }):
			c.messages.KeyErrorf(field, "a volume is mounted at or below %s; move the file or the mount", folder)
		case aboveFiles[folder]:
			c.messages.KeyErrorf(field, "other files lie in a folder below %s; use folders that lie side by side", folder)
		}
	}
}
