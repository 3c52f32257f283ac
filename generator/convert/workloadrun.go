package convert

import (
	"cmp"
	"path"
	"slices"

	"github.com/seatrial/seatrial/internal/yamltree"
)

type workloadRunSpec struct {
	Target           *yamltree.Node   `json:"target"`
	Image            *yamltree.Node   `json:"image"`
	NumNodes         *yamltree.Node   `json:"numNodes"`
	Framework        *yamltree.Node   `json:"framework"`
	Config           *yamltree.Node   `json:"config"`
	GPUsPerNode      *yamltree.Node   `json:"gpusPerNode"`
	MlnxPerNode      *yamltree.Node   `json:"mlnxPerNode"`
	NICResourceName  *yamltree.Node   `json:"nicResourceName"`
	EnableMNNVL      *yamltree.Node   `json:"enableMNNVL"`
	ImagePullSecrets *yamltree.Node   `json:"imagePullSecrets"`
	Thresholds       *yamltree.Node   `json:"thresholds"`
	GangScheduler    *yamltree.Node   `json:"gangScheduler"`
	WorkloadMetadata *yamltree.Node   `json:"workloadMetadata"`
	Env              *yamltree.Node   `json:"env"`
	Volumes          []*yamltree.Node `json:"volumes"`
	VolumeMounts     []*yamltree.Node `json:"volumeMounts"`
	InitContainers   []*yamltree.Node `json:"initContainers"`
	Resources        *yamltree.Node   `json:"resources"`
	Checkpoint       *yamltree.Node   `json:"checkpoint"`
	Goodput          *yamltree.Node   `json:"goodputMeasurement"`
	Bandwidth        *yamltree.Node   `json:"bandwidthMeasurement"`
	Overrides        []*yamltree.Node `json:"overrides"`
	Orchestration    struct {
		TestScale     *yamltree.Node `json:"testScale"`
		RepeatCount   *yamltree.Node `json:"repeatCount"`
		MaxConcurrent *yamltree.Node `json:"maxConcurrent"`
		TimeoutPerJob *yamltree.Node `json:"timeoutPerJob"`
		Placement     *yamltree.Node `json:"placement"`
	} `json:"orchestration"`
}

func (c *converter) workloadRun(at *yamltree.Node) {
	spec := read[workloadRunSpec](c, at)
	out := &check{At: at, Name: "workload", Settings: Settings{
		Image: spec.Image, MNNVL: spec.EnableMNNVL, ImagePullSecrets: given(spec.ImagePullSecrets), Resources: given(spec.Resources),
		Volumes: spec.Volumes, VolumeMounts: spec.VolumeMounts, Tolerations: c.creTarget(spec.Target),
		Env: merged(mapping(at, "NCCL_DEBUG", "INFO"), c.env(spec.Env)),
		// CRE lets resources name the GPUs.
		GPUsPerNode: cmp.Or(spec.GPUsPerNode, spec.Resources.Get("limits", "nvidia.com/gpu"), spec.Resources.Get("requests", "nvidia.com/gpu")),
	}}
	c.messages.Noticef(at, "of CRE's base environment only NCCL_DEBUG is kept, and the platform's fragments supply the rest; `seatrial plan --full` shows it")
	if textOf(out.GPUsPerNode) == "0" {
		c.messages.Errorf(out.GPUsPerNode, "expected at least 1")
	}
	if read[int](c, spec.NumNodes) < 1 {
		c.messages.Errorf(at.At("numNodes"), "numNodes is required, and at least 1")
	}
	orchestration := spec.Orchestration
	c.scale(out, given(orchestration.TestScale), spec.NumNodes)
	out.Timeout = cmp.Or(given(orchestration.TimeoutPerJob), plain(at, "24h"))
	out.Repeat, out.MaxConcurrent = orchestration.RepeatCount, c.limit(orchestration.MaxConcurrent)
	c.placement(orchestration.Placement)

	c.framework(out, at.At("framework"), spec.Framework)
	out.InitContainers = c.initContainers(spec.InitContainers)
	c.config(&out.Settings, spec.Config)
	c.nics(&out.Settings, given(spec.NICResourceName), spec.MlnxPerNode)
	c.queue(&out.Settings, spec.GangScheduler, spec.WorkloadMetadata)
	c.measurements(&out.Settings, spec)
	c.workloadCheckpoint(&out.Settings, spec.Checkpoint)
	c.overrides(out, spec.Overrides)
	c.addCheck(*out)
}

// configVolume is CRE's name for it, by which an init container may mount it.
const configVolume = "config-volume"

func (c *converter) config(out *Settings, at *yamltree.Node) {
	config := read[struct {
		Inline       *yamltree.Node `json:"inline"`
		ConfigMapRef *yamltree.Node `json:"configMapRef"`
	}](c, at)
	switch {
	case given(config.Inline) != nil && config.ConfigMapRef != nil:
		c.messages.Errorf(at, "set inline or configMapRef, not both")
	case config.ConfigMapRef != nil:
		out.mount(at, configVolume, "/config", "configMap", config.ConfigMapRef.With("defaultMode", plain(at, "0755")))
	case len(read[map[string]string](c, config.Inline)) > 0:
		out.Files = mapping(config.Inline)
		for _, folder := range append([]string{"/config"}, c.takeConfigMounts(out.InitContainers)...) {
			for _, file := range config.Inline.Fields {
				out.Files = out.Files.With(path.Clean(folder)+"/"+file.Key, file.Value)
			}
		}
	}
}

// takeConfigMounts removes the init containers' mounts of the config, and returns their paths: files reach those containers anyway.
func (c *converter) takeConfigMounts(containers []*yamltree.Node) (folders []string) {
	for i, container := range containers {
		if mounts := container.Get("volumeMounts"); mounts != nil {
			kept := *mounts
			kept.Items = slices.DeleteFunc(slices.Clone(mounts.Items), func(mount *yamltree.Node) bool {
				if textOf(mount.Get("name")) != configVolume {
					return false
				}
				c.refuse(cmp.Or(mount.Get("subPath"), mount.Get("subPathExpr")), "inline files are mounted as a whole folder; remove this")
				folders = append(folders, textOf(mount.Get("mountPath")))
				return true
			})
			containers[i] = container.With("volumeMounts", &kept)
		}
	}
	return folders
}

// workloadCheckpoint mounts nothing, as CRE does not: a workload names the claim in its own volumes.
func (c *converter) workloadCheckpoint(out *Settings, at *yamltree.Node) {
	if at == nil {
		return
	}
	checkpoint := read[struct {
		StorageSize      *yamltree.Node `json:"storageSize"`
		StorageClassName *yamltree.Node `json:"storageClassName"`
		MaxRestarts      *yamltree.Node `json:"maxRestarts"`
	}](c, at)
	c.claim(at, c.objectName+"-checkpoint-pvc", checkpoint.StorageSize, given(checkpoint.StorageClassName))
	if read[int](c, checkpoint.MaxRestarts) != 0 {
		c.restarts(out, checkpoint.MaxRestarts)
	}
}
