package recipe

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// Check is an item of spec.checks.
type Check struct {
	// Must be unique among the checks, setup and teardown. Default: the value of `use`.
	Name string `json:"name"`
	// The name of a [built-in check](checks.md), or of your own catalog entry.
	Use string `json:"use"`
	// The parameters of the entry that `use` names.
	With map[string]*yamltree.Node `json:"with"`
	Settings
}

// Step is an item of spec.setup or spec.teardown.
type Step struct {
	// Must be unique among the checks, setup and teardown. Required.
	Name string `json:"name"`
	Action
	Attempts
	Pod
}

// Settings is what the layers of a check merge into. Catalog entries and fragments are written in it too.
type Settings struct {
	// `once` (one pod, no GPU), `node` (a pod on each node), `rack` (the nodes of each rack together) or `fleet` (all nodes together). Default: the entry's.
	Scope Scope `json:"scope"`
	// Checks that must have passed on a node first. `once` may need only `once`, and only `fleet` may need `fleet`.
	Needs []string `json:"needs"`
	// The reason not to run it, which the report shows.
	Skip string `json:"skip"`
	// The [parser](parsers.md) that reads the log for faults and metrics.
	Parser string `json:"parser"`
	// Metrics to [compare with peers and earlier runs](reports.md#compare-any-metric), each with the direction that is better: `higher` or `lower`.
	Compare map[string]Better `json:"compare"`
	// Says that the command makes the GPUs work. A tray is [good](../guides/repair-a-tray.md#see-the-fleet) only after a recipe with such a check. Default: the entry's, or `false`.
	LoadsGPUs bool `json:"loadsGPUs"`
	// What starts the command: `exec`, `mpi` or `torch`. Default: `exec`.
	Launcher Launcher `json:"launcher"`
	// The launcher's program. Default: `mpirun` or `torchrun`.
	LauncherPath string `json:"launcherPath"`
	// Further arguments of the launcher.
	LauncherArgs []string `json:"launcherArgs"`
	// `aicr` runs a `once` check as a [validator](../guides/convert.md#aicrs-validators) of NVIDIA's AI Cluster Runtime.
	Contract Contract `json:"contract"`
	// Repeats the check until it has run this long, for a [burn-in](time-limits.md#burn-in). `timeout` then limits each round.
	Duration Duration `json:"duration"`
	Action
	Demands
	Defaults
}

// Demands is what a check must show beyond its parser's own rules and its expectations.
type Demands struct {
	// With the parser `nvidia-smi`: the required driver version.
	DriverVersion string `json:"driverVersion"`
	// With the parser `nvidia-smi`: the required VBIOS version.
	VBIOSVersion string `json:"vbiosVersion"`
	// With the parser `nvidia-smi`: the facts that must agree in a rack.
	SameInRack []string `json:"sameInRack"`
	// With the parser `megatron`: the longest wait for the first step.
	FirstStepTimeout Duration `json:"firstStepTimeout"`
	// With the parser `megatron`: the longest wait for each further step.
	StallTimeout Duration `json:"stallTimeout"`
	// The fewest GPUs that one Job needs. It raises `minNodes` to match.
	MinGPUs *int `json:"minGPUs"`
	// A number that must divide the GPUs of each Job.
	TensorParallel *int `json:"tensorParallel"`
}

// Defaults are the settings that make sense across checks.
type Defaults struct {
	// [Rules](parsers.md#expect) that the metrics must meet. Those in `defaults` are [added to every check's own](#rules-for-every-check).
	Expect []string `json:"expect"`
	// Rounds in one attempt. Each must pass, and the worst counts. Default: `1`.
	Repeat *int `json:"repeat"`
	// The verdicts that are retried. Add `failed` to retry faults as well. Default: `[error]`.
	RetryOn []Outcome `json:"retryOn"`
	Queue
	Attempts
	Pulling
	Gang
	Devices
	Pod
}

// Action is what runs, and for how long.
type Action struct {
	// Runs in place of the image's entrypoint. It arrives byte for byte: neither `{{…}}` nor `$(VAR)` is expanded.
	Command []string `json:"command"`
	// Appended to `command`, byte for byte too. Overriding an entry's `command` keeps its `args`.
	Args []string `json:"args"`
	// A command that must pass after `command`, within the same `timeout`. Launcher `exec` only.
	Verify []string `json:"verify"`
	// The time limit of one attempt, from the start of its containers. Catalog entries set their own. Default: `30m`.
	Timeout Duration `json:"timeout"`
}

// Attempts says how patient a run is with a step.
type Attempts struct {
	// The time limit for scheduling and starting the pods, with any image pull that `pullTimeout` does not cover. Default: `10m`.
	StartupTimeout Duration `json:"startupTimeout"`
	// How many more attempts follow the first. Teardown defaults to `2`. Default: `1`.
	Retries *int `json:"retries"`
	// The wait before each further attempt. Teardown defaults to `30s`. Default: `10s`.
	Backoff Duration `json:"backoff"`
}

// Queue limits how many of a check's gangs run at once.
type Queue struct {
	// How many of a check's Jobs run at once, across all racks. Isolation's pairs are not counted.
	// On a node or rack check, it makes one runner pod handle every rack. Default: all.
	MaxConcurrent *int `json:"maxConcurrent"`
	// How long a Job may wait for its turn under `maxConcurrent`. It is added to the check's deadline. Default: `24h`.
	QueueTimeout Duration `json:"queueTimeout"`
}

// Pulling says how a check's nodes get their images.
type Pulling struct {
	// How long an attempt may wait for [images that its nodes lack](time-limits.md#images), on top of `startupTimeout`. Default: `20m`, or what `maxDuration` leaves.
	PullTimeout Duration `json:"pullTimeout"`
	// Whether the images of later checks are pulled while this one runs. Default: `true`, except with the parsers `fio` and `stream`.
	PullAhead *bool `json:"pullAhead"`
}

// Gang sizes the jobs of rack and fleet checks.
type Gang struct {
	// Splits the nodes into Jobs of this size. The nodes left over form a smaller Job, or join the last if they are fewer than `minNodes`.
	// Default: all.
	NodesPerJob *int `json:"nodesPerJob"`
	// The fewest nodes worth running a Job on. It defaults to 1 if `nodesPerJob` is 1. Default: `2`.
	MinNodes *int `json:"minNodes"`
	// After a failure, [search for the nodes at fault](runs.md#isolation). Default: `false`.
	Isolate bool `json:"isolate"`
}

// Devices are the settings of checks that hold GPUs.
type Devices struct {
	// GPUs to hold on each node. With 0, the check holds none and gets no platform settings. Default: by GPU type.
	GPUsPerNode *int `json:"gpusPerNode"`
	// Whether the [witness](causes.md#the-witness) watches the kernel log, the GPUs and the error counters.
	// With `required`, a kernel log or GPU state that goes unread is an error. Default: `true`.
	Witness Witness `json:"witness"`
	// Whether to use NVLink between nodes. Sets `NCCL_MNNVL_ENABLE`, unless `env` sets or removes it. Default: by GPU type.
	MNNVL *bool `json:"mnnvl"`
	// Create a ComputeDomain for each Job, sized to its nodes.
	// Default: by GPU type.
	ComputeDomain *ComputeDomain `json:"computeDomain"`
	// The NICs' extended resource, such as `rdma/ib`, or a list with [one for each rail](platforms.md#nics). Default: by platform.
	NICResource Names `json:"nicResource"`
	// NICs to request on each node, or 0 for none. Set 1 with a shared RDMA device plugin.
	// Rails share the number, rounded up; unless you set it, each rail gets 1. Default: by GPU type.
	NICsPerNode *int `json:"nicsPerNode"`
	// Detect the NIC resource when the run starts. If the platform names the resource, only the number is detected. Default: by platform.
	DetectNIC bool `json:"detectNIC"`
	// Whether falling back to sockets is a [fault](checks.md#nccl). Default: by hardware.
	RDMA *bool `json:"rdma"`
	// Whether RDMA traffic must go straight from the GPU to the NIC. Set `false` at a site without GPUDirect. Default: `true`.
	GPUDirect *bool `json:"gpuDirect"`
	// A DRA device class to claim from, in place of `nvidia.com/gpu`. Default: by platform.
	GPUClass string `json:"gpuClass"`
	// A DRA device class to claim NICs from. `nicResource` overrides it. Default: by platform.
	NICClass string `json:"nicClass"`
	// A Multus network to attach once for each NIC, or a list with one for each rail. Default: by platform.
	NICNetwork Names `json:"nicNetwork"`
}

// Pod holds the pod settings, under Kubernetes' names where it has one.
type Pod struct {
	// The image that `command` runs in.
	Image string `json:"image"`
	// `Always`, `IfNotPresent` or `Never`.
	ImagePullPolicy PullPolicy `json:"imagePullPolicy"`
	// The image pull Secrets.
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets"`
	// The absolute folder that `command` starts in.
	WorkingDir string `json:"workingDir"`
	// Variables: a mapping to text or to `{valueFrom: …}`, or Kubernetes' list.
	Env map[string]EnvValue `json:"env"`
	// Secrets and ConfigMaps whose keys become variables.
	EnvFrom []corev1.EnvFromSource `json:"envFrom"`
	// Folders to put before the image's own value of a variable, as in `{PATH: [/opt/bin]}`.
	SearchPaths map[string][]string `json:"searchPaths"`
	// Files to create, as text by absolute path, with mode 0755. Each file's folder is mounted read-only over the image's, in init containers too.
	// The text is readable in the template, so keep secrets out.
	Files map[string]string `json:"files"`
	// The container's requests and limits.
	Resources Resources `json:"resources"`
	// The taints that the pod tolerates.
	Tolerations []corev1.Toleration `json:"tolerations"`
	// The pod's volumes.
	Volumes []corev1.Volume `json:"volumes"`
	// Where the container mounts them.
	VolumeMounts []corev1.VolumeMount `json:"volumeMounts"`
	// Containers that start before `command`.
	InitContainers []corev1.Container `json:"initContainers"`
	// The container's security context.
	SecurityContext *corev1.SecurityContext `json:"securityContext"`
	// Use [the node's network](platforms.md#the-hosts-network). Default: `false`.
	HostNetwork bool `json:"hostNetwork"`
	// The pod's labels.
	Labels map[string]string `json:"labels"`
	// The pod's annotations.
	Annotations map[string]string `json:"annotations"`
	// The pod's ServiceAccount. Without one it gets no API token.
	ServiceAccountName string `json:"serviceAccountName"`
	// The pod's priority class.
	PriorityClassName string `json:"priorityClassName"`
	// The pod's RuntimeClass, such as `nvidia` where that runtime is not the default.
	RuntimeClassName string `json:"runtimeClassName"`
	// The scheduler that places the pod.
	SchedulerName string `json:"schedulerName"`
}

// Resources are Kubernetes' requirements without claims, which come from gpuClass and nicClass.
type Resources struct {
	// What the container is guaranteed.
	Requests corev1.ResourceList `json:"requests"`
	// The most that the container may use.
	Limits corev1.ResourceList `json:"limits"`
}

var mergeRules = yamltree.Rules{
	"env":                              {Whole: true},
	"volumes":                          {Key: "name", Whole: true},
	"volumeMounts":                     {Key: "mountPath", Whole: true},
	"initContainers":                   {Key: "name"},
	"imagePullSecrets":                 {Key: "name"},
	"tolerations":                      {Accumulate: true},
	"envFrom":                          {Accumulate: true},
	"securityContext.capabilities.add": {Accumulate: true},
}

// ListKey returns the field by which the items of a list in Pod merge, or "" if they do not.
func ListKey(field string) string { return mergeRules[field].Key }

// Merge lays each layer of settings over those before it.
func Merge(messages *yamltree.Messages, layers ...*yamltree.Node) *yamltree.Node {
	uniform := make([]*yamltree.Node, len(layers))
	for i, layer := range layers {
		uniform[i] = withEnvAsMapping(layer, messages)
	}
	return mergeRules.Merge(messages, uniform...)
}

// withEnvAsMapping rewrites Kubernetes' list of variables, so that either form merges with the other.
func withEnvAsMapping(layer *yamltree.Node, messages *yamltree.Messages) *yamltree.Node {
	list := layer.Get("env")
	if list == nil || list.Kind != yamltree.List {
		return layer
	}
	env := yamltree.ByKey(list, "name", messages)
	for i, field := range env.Fields {
		env.Fields[i].Value = field.Value.Without("name")
	}
	return layer.With("env", env)
}
