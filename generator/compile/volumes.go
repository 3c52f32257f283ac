package compile

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/yamltree"
)

func (c *compiler) validateVolume(at *yamltree.Node, volume corev1.Volume) {
	c.validatePartName(at.At("name"), volume.Name)
	c.exactlyOne(at.Without("name"), "emptyDir: {}, configMap, secret, hostPath or persistentVolumeClaim")
	switch {
	case volume.ConfigMap != nil:
		c.require(objectName, at.At("configMap", "name"), volume.ConfigMap.Name)
	case volume.Secret != nil:
		c.require(objectName, at.At("secret", "secretName"), volume.Secret.SecretName)
	case volume.PersistentVolumeClaim != nil:
		c.require(objectName, at.At("persistentVolumeClaim", "claimName"), volume.PersistentVolumeClaim.ClaimName)
	case volume.HostPath != nil:
		if !path.IsAbs(volume.HostPath.Path) || slices.Contains(strings.Split(volume.HostPath.Path, "/"), "..") {
			c.messages.Errorf(at.At("hostPath", "path"), "expected an absolute path without .., found %.60q", volume.HostPath.Path)
		}
		c.oneOf(at.Get("hostPath", "type"), "type", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket", "CharDevice", "BlockDevice")
	case volume.EmptyDir != nil && !strings.HasPrefix(string(volume.EmptyDir.Medium), "HugePages-"):
		c.oneOf(at.Get("emptyDir", "medium"), "medium", "Memory", "HugePages")
	}
}

// mounts validates a container's mounts. A built-in mount goes quietly with a volume that the user removed.
func (c *compiler) mounts(at *yamltree.Node, mounts []corev1.VolumeMount, volumes []corev1.Volume) []corev1.VolumeMount {
	var names []string
	for _, volume := range volumes {
		names = append(names, volume.Name)
	}
	var kept []corev1.VolumeMount
	for i, mount := range mounts {
		item := at.Item(i)
		if !slices.Contains(names, mount.Name) {
			if !item.Layer.BuiltIn {
				c.messages.Errorf(item.At("name"), "%s", yamltree.Unknown("volume", mount.Name, names))
			}
			continue
		}
		c.validateMount(item, mount)
		kept = append(kept, mount)
	}
	return kept
}

func (c *compiler) validateMount(at *yamltree.Node, mount corev1.VolumeMount) {
	switch clean := path.Clean(mount.MountPath); {
	case !path.IsAbs(clean) || clean == "/":
		c.messages.Errorf(at.At("mountPath"), "expected an absolute path below /, found %.60q", mount.MountPath)
	case strings.HasPrefix(clean+"/", plan.AgentDir+"/"):
		c.messages.Errorf(at.At("mountPath"), "%s is where the runner mounts its own files; choose another path", plan.AgentDir)
	}
	if path.IsAbs(mount.SubPath) || slices.Contains(strings.Split(mount.SubPath, "/"), "..") {
		c.messages.Errorf(at.At("subPath"), "subPath must be relative, and may not contain ..")
	}
	if mount.SubPath != "" && mount.SubPathExpr != "" {
		c.messages.Errorf(at.At("subPathExpr"), "set subPath or subPathExpr, not both")
	}
	c.oneOf(at.Get("mountPropagation"), "propagation", "None", "HostToContainer", "Bidirectional")
}

// validateScratch refuses a volume that is known not to be a folder on a disk. The check itself refuses the rest.
func (c *compiler) validateScratch(s *step) {
	folder := s.format().Scratch
	for i, volume := range s.Workload.Volumes {
		mount := slices.IndexFunc(s.Workload.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name && path.Clean(m.MountPath) == folder })
		if mount < 0 {
			continue
		}
		switch at := s.at.At("volumes").Item(i); {
		case volume.HostPath != nil && isDevice(*volume.HostPath, s.Workload.VolumeMounts[mount].SubPath):
			c.messages.Errorf(at.At("hostPath"), "%s writes to a file and never to a device; give the folder at which the disk is mounted, such as /raid", s.Name)
		case volume.EmptyDir != nil && volume.EmptyDir.Medium != corev1.StorageMediumDefault:
			c.messages.Errorf(at.At("emptyDir", "medium"), "%s would measure memory and no disk; remove medium", s.Name)
		}
	}
}

func isDevice(source corev1.HostPathVolumeSource, subPath string) bool {
	return strings.HasPrefix(path.Join(source.Path, subPath)+"/", "/dev/") ||
		source.Type != nil && (*source.Type == corev1.HostPathBlockDev || *source.Type == corev1.HostPathCharDev)
}
