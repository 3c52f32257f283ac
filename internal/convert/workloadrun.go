package convert

import (
	"cmp"
	"path"
	"slices"

	"github.com/seatrial/seatrial/internal/doc"
)

type workloadRunSpec struct {
	Target           *doc.Node   `json:"target"`
	Image            *doc.Node   `json:"image"`
	NumNodes         *doc.Node   `json:"numNodes"`
	Framework        *doc.Node   `json:"framework"`
	Config           *doc.Node   `json:"config"`
	GPUsPerNode      *doc.Node   `json:"gpusPerNode"`
	MlnxPerNode      *doc.Node   `json:"mlnxPerNode"`
	NICResourceName  *doc.Node   `json:"nicResourceName"`
	EnableMNNVL      *doc.Node   `json:"enableMNNVL"`
	ImagePullSecrets *doc.Node   `json:"imagePullSecrets"`
	Thresholds       *doc.Node   `json:"thresholds"`
	GangScheduler    *doc.Node   `json:"gangScheduler"`
	WorkloadMetadata *doc.Node   `json:"workloadMetadata"`
	Env              *doc.Node   `json:"env"`
	Volumes          []*doc.Node `json:"volumes"`
	VolumeMounts     []*doc.Node `json:"volumeMounts"`
	InitContainers   []*doc.Node `json:"initContainers"`
	Resources        *doc.Node   `json:"resources"`
	Checkpoint       *doc.Node   `json:"checkpoint"`
	Goodput          *doc.Node   `json:"goodputMeasurement"`
	Bandwidth        *doc.Node   `json:"bandwidthMeasurement"`
	Overrides        []*doc.Node `json:"overrides"`
	Orchestration    struct {
		TestScale     *doc.Node `json:"testScale"`
		RepeatCount   *doc.Node `json:"repeatCount"`
		MaxConcurrent *doc.Node `json:"maxConcurrent"`
		TimeoutPerJob *doc.Node `json:"timeoutPerJob"`
		Placement     *doc.Node `json:"placement"`
	} `json:"orchestration"`
}

func (c *converter) workloadRun(at *doc.Node) {
	spec := read[workloadRunSpec](c, at)
	out := &check{At: at, Name: "workload", Settings: Settings{
		Image: spec.Image, MNNVL: spec.EnableMNNVL, ImagePullSecrets: given(spec.ImagePullSecrets), Resources: given(spec.Resources),
		Volumes: spec.Volumes, VolumeMounts: spec.VolumeMounts, Tolerations: c.creTarget(spec.Target),
		Env: merged(mapping(at, "NCCL_DEBUG", "INFO"), c.env(spec.Env)),
		// CRE lets resources name the GPUs.
		GPUsPerNode: cmp.Or(spec.GPUsPerNode, spec.Resources.Get("limits", "nvidia.com/gpu"), spec.Resources.Get("requests", "nvidia.com/gpu")),
	}}
	c.report.Noticef(at, "of CRE's base environment only NCCL_DEBUG is kept, and the platform's fragments supply the rest; `seatrial plan` shows it")
	if textOf(out.GPUsPerNode) == "0" {
		c.report.Errorf(out.GPUsPerNode, "expected at least 1")
	}
	if read[int](c, spec.NumNodes) < 1 {
		c.report.Errorf(at.At("numNodes"), "numNodes is required, and at least 1")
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

func (c *converter) config(out *Settings, at *doc.Node) {
	config := read[struct {
		Inline       *doc.Node `json:"inline"`
		ConfigMapRef *doc.Node `json:"configMapRef"`
	}](c, at)
	switch {
	case given(config.Inline) != nil && config.ConfigMapRef != nil:
		c.report.Errorf(at, "set inline or configMapRef, not both")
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
func (c *converter) takeConfigMounts(containers []*doc.Node) (folders []string) {
	for i, container := range containers {
		if mounts := container.Get("volumeMounts"); mounts != nil {
			kept := *mounts
			kept.Items = slices.DeleteFunc(slices.Clone(mounts.Items), func(mount *doc.Node) bool {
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
func (c *converter) workloadCheckpoint(out *Settings, at *doc.Node) {
	if at == nil {
		return
	}
	checkpoint := read[struct {
		StorageSize      *doc.Node `json:"storageSize"`
		StorageClassName *doc.Node `json:"storageClassName"`
		MaxRestarts      *doc.Node `json:"maxRestarts"`
	}](c, at)
	c.claim(at, c.objectName+"-checkpoint-pvc", checkpoint.StorageSize, given(checkpoint.StorageClassName))
	if read[int](c, checkpoint.MaxRestarts) != 0 {
		c.restarts(out, checkpoint.MaxRestarts)
	}
}
