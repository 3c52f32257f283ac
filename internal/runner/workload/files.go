package workload

import (
	"fmt"
	"maps"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/internal/plan"
)

// attachFiles returns the pod's annotations. Files ride in them and come out through the downward API,
// so that no further object has to be made or cleaned up.
func (g *gang) attachFiles(spec *corev1.PodSpec, check *corev1.Container) map[string]string {
	w := &g.Step.Workload
	annotations := map[string]string{}
	maps.Copy(annotations, w.Annotations)
	folders := map[string]*corev1.DownwardAPIVolumeSource{}
	for i, file := range slices.Sorted(maps.Keys(w.Files)) {
		key := fmt.Sprintf("seatrial.dev/file-%d", i)
		annotations[key] = w.Files[file]
		folder := path.Dir(file)
		if folders[folder] == nil {
			folders[folder] = &corev1.DownwardAPIVolumeSource{DefaultMode: ptr.To[int32](0o755)}
			mount := corev1.VolumeMount{Name: fmt.Sprintf("%sfiles-%d", plan.ReservedName, i), MountPath: folder, ReadOnly: true}
			spec.Volumes = append(spec.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: corev1.VolumeSource{DownwardAPI: folders[folder]}})
			check.VolumeMounts = append(check.VolumeMounts, mount)
			for j := range spec.InitContainers {
				if container := &spec.InitContainers[j]; container.Name != installer {
					container.VolumeMounts = append(container.VolumeMounts, mount)
				}
			}
		}
		folders[folder].Items = append(folders[folder].Items, corev1.DownwardAPIVolumeFile{
			Path: path.Base(file), FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + key + "']"},
		})
	}
	return annotations
}
