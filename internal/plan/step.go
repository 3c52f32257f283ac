package plan

import corev1 "k8s.io/api/core/v1"

// Step is one check, setup step or teardown step, fully resolved.
type Step struct {
	Summary
	Use      string   `json:"use,omitempty"` // the catalog entry, if any
	Clock    Clock    `json:"clock"`
	Workload Workload `json:"workload"`
	// RetryFailed retries the verdict "failed" as well as "error". Setup and teardown always do.
	RetryFailed bool     `json:"retryFailed,omitempty"`
	Parser      string   `json:"parser,omitempty"`
	Expect      []string `json:"expect,omitempty"`
	Demands     Demands  `json:"demands,omitzero"`
	// Quiet says that no image may be pulled on the nodes while the check runs.
	Quiet bool `json:"quiet,omitempty"`
	// Witness is nil for a step that holds no GPUs, or has turned it off.
	Witness *Witness `json:"witness,omitempty"`
}

// Witness says how a step's pods watch their nodes.
type Witness struct {
	// KernelLog gives each pod a container that may read the kernel log. It is false for a step that has given up the built-in capabilities.
	KernelLog bool `json:"kernelLog,omitempty"`
	// Required makes it an error if the kernel log or the GPUs' state goes unread.
	Required bool `json:"required,omitempty"`
}

// Launcher says how a command becomes the processes of a gang.
type Launcher string

// The launchers of a check.
const (
	LauncherExec  Launcher = "exec"
	LauncherMPI   Launcher = "mpi"
	LauncherTorch Launcher = "torch"
)

// Contract is a convention by which a command is called and gives its verdict. Without one, only exit 0 passes.
type Contract string

// ContractAICR is that of AICR's validator images.
const ContractAICR Contract = "aicr"

// Workload describes the pods of a step. Text in it is literal: the runner escapes it for the kubelet.
type Workload struct {
	Image           string            `json:"image"`
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`
	Command         []string          `json:"command"`          // with its arguments
	Verify          []string          `json:"verify,omitempty"` // runs after Command has succeeded, within the same budget
	WorkingDir      string            `json:"workingDir,omitempty"`
	Contract        Contract          `json:"contract,omitempty"`
	Files           map[string]string `json:"files,omitempty"` // text by absolute path

	Launcher     Launcher `json:"launcher"`
	LauncherPath string   `json:"launcherPath,omitempty"` // default: mpirun or torchrun on the image's PATH
	LauncherArgs []string `json:"launcherArgs,omitempty"`

	Env map[string]string `json:"env,omitempty"`
	// EnvRefs are the variables whose value Kubernetes supplies, sorted by name.
	EnvRefs []corev1.EnvVar        `json:"envRefs,omitempty"`
	EnvFrom []corev1.EnvFromSource `json:"envFrom,omitempty"`
	// SearchPaths puts folders in front of the image's own value of a variable such as PATH.
	SearchPaths map[string][]string `json:"searchPaths,omitempty"`

	// Resources already holds the GPUs, and the NICs unless Summary.DetectNIC is set.
	Resources     corev1.ResourceRequirements `json:"resources,omitzero"`
	ComputeDomain *ComputeDomain              `json:"computeDomain,omitempty"`
	Claims        []Claim                     `json:"claims,omitempty"`
	// NICNetworks are attached once discovery has counted the NICs. Any others are in Annotations already.
	NICNetworks []string `json:"nicNetworks,omitempty"`

	Tolerations        []corev1.Toleration           `json:"tolerations,omitempty"`
	Volumes            []corev1.Volume               `json:"volumes,omitempty"`
	VolumeMounts       []corev1.VolumeMount          `json:"volumeMounts,omitempty"`
	InitContainers     []corev1.Container            `json:"initContainers,omitempty"`
	SecurityContext    *corev1.SecurityContext       `json:"securityContext,omitempty"`
	HostNetwork        bool                          `json:"hostNetwork,omitempty"`
	ImagePullSecrets   []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`
	Labels             map[string]string             `json:"labels,omitempty"`
	Annotations        map[string]string             `json:"annotations,omitempty"`
	ServiceAccountName string                        `json:"serviceAccountName,omitempty"`
	PriorityClassName  string                        `json:"priorityClassName,omitempty"`
	RuntimeClassName   string                        `json:"runtimeClassName,omitempty"`
	SchedulerName      string                        `json:"schedulerName,omitempty"`
}

// Claim asks DRA for devices on each node, where the platform advertises no extended resource.
type Claim struct {
	Name        string `json:"name"` // gpu or nic
	DeviceClass string `json:"deviceClass"`
	Count       int    `json:"count"`
}

// ComputeDomain asks for a multi-node NVLink domain around each gang.
type ComputeDomain struct{}
