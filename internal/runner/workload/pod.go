package workload

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	// Container is the name of the container that runs the check.
	Container = "check"

	installer    = plan.ReservedName + "install"
	kernelReader = plan.ReservedName + "kernel-log"
	agentVolume  = plan.ReservedName + "agent"
	keyVolume    = plan.ReservedName + "key"

	// The kubelet's limits on termination messages, for one container and for a pod.
	messageBytes    = 4 << 10
	podMessageBytes = 12 << 10
)

func (g *gang) podTemplate() (corev1.PodTemplateSpec, error) {
	check, err := g.checkContainer()
	if err != nil {
		return corev1.PodTemplateSpec{}, err
	}
	spec := g.podSpec()
	g.attachRendezvous(&spec, &check)
	g.attachComputeDomain(&spec, &check)
	g.attachClaims(&spec, &check)
	annotations := plan.WithNetworks(g.attachFiles(&spec, &check), g.Step.Workload.NICNetworks, g.NIC.PerNode*len(g.NIC.Resources()))
	spec.Containers = []corev1.Container{check}
	g.fit(&spec)
	meta := g.Agent.PodMetadata(labels.Merge(g.Step.Workload.Labels, g.labels()), annotations)
	return corev1.PodTemplateSpec{ObjectMeta: meta, Spec: spec}, nil
}

// podSpec is the pod without the check's container and what is attached to it.
func (g *gang) podSpec() corev1.PodSpec {
	w := &g.Step.Workload
	spec := corev1.PodSpec{
		RestartPolicy:                 corev1.RestartPolicyNever,
		TerminationGracePeriodSeconds: ptr.To(int64(g.Step.Clock.Headroom.Grace)),
		AutomountServiceAccountToken:  ptr.To(w.ServiceAccountName != ""),
		EnableServiceLinks:            ptr.To(false),
		ServiceAccountName:            w.ServiceAccountName,
		PriorityClassName:             w.PriorityClassName,
		SchedulerName:                 w.SchedulerName,
		HostNetwork:                   w.HostNetwork,
		Affinity:                      g.affinity(),
		Tolerations:                   slices.Clone(w.Tolerations),
		ImagePullSecrets:              slices.Clone(w.ImagePullSecrets),
		InitContainers:                g.ownContainers(),
		Volumes: append(slices.Clone(w.Volumes),
			corev1.Volume{Name: agentVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}),
	}
	for _, container := range w.InitContainers {
		spec.InitContainers = append(spec.InitContainers, literalContainer(container))
	}
	for _, name := range g.Agent.PullSecrets {
		if secret := (corev1.LocalObjectReference{Name: name}); !slices.Contains(spec.ImagePullSecrets, secret) {
			spec.ImagePullSecrets = append(spec.ImagePullSecrets, secret)
		}
	}
	if w.RuntimeClassName != "" {
		spec.RuntimeClassName = &w.RuntimeClassName
	}
	if w.HostNetwork {
		spec.DNSPolicy = corev1.DNSClusterFirstWithHostNet
	}
	if len(g.nodes) > 0 {
		spec.Tolerations = append(spec.Tolerations, fleet.QuarantineToleration)
	}
	if g.IncludeCordoned && len(g.nodes) > 0 {
		spec.Tolerations = append(spec.Tolerations,
			corev1.Toleration{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
	}
	return spec
}

// attachRendezvous gives the pod what createRendezvous makes.
func (g *gang) attachRendezvous(spec *corev1.PodSpec, check *corev1.Container) {
	if g.size() == 1 {
		return
	}
	spec.Subdomain = g.name
	if spec.HostNetwork {
		// The scheduler then keeps another gang off the node until the port is free.
		check.Ports = []corev1.ContainerPort{{ContainerPort: agent.Port, HostPort: agent.Port}}
	}
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: keyVolume, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: g.name}}})
	check.VolumeMounts = append(check.VolumeMounts, corev1.VolumeMount{Name: keyVolume, MountPath: agent.KeyDir, ReadOnly: true})
}

// affinity puts exactly one pod on each node.
func (g *gang) affinity() *corev1.Affinity {
	if len(g.nodes) == 0 {
		return plan.AwayFromGPUs()
	}
	selector := &corev1.NodeSelector{NodeSelectorTerms: g.nodeTerms()}
	affinity := &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: selector}}
	if g.size() > 1 {
		affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			LabelSelector: &metav1.LabelSelector{MatchLabels: labels.Set{labelGang: g.name}}, TopologyKey: corev1.LabelHostname,
		}}}
	}
	return affinity
}

// mostNamed is the largest gang whose nodes are selected by name, which spares the scheduler a look at any other.
const mostNamed = 64

// nodeTerms are alternatives. A name takes a whole term in every pod, so a large gang has one term that lists its hosts.
func (g *gang) nodeTerms() (terms []corev1.NodeSelectorTerm) {
	in := func(key string, values ...string) []corev1.NodeSelectorRequirement {
		return []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}}
	}
	var hosts []string
	for _, node := range g.nodes {
		if host := g.hostnames[node]; host != "" && len(g.nodes) > mostNamed {
			hosts = append(hosts, host)
		} else {
			terms = append(terms, corev1.NodeSelectorTerm{MatchFields: in(metav1.ObjectNameField, node)})
		}
	}
	if hosts != nil {
		terms = append(terms, corev1.NodeSelectorTerm{MatchExpressions: in(corev1.LabelHostname, hosts...)})
	}
	return terms
}

// ownContainers are the init containers in the runner's image.
func (g *gang) ownContainers() []corev1.Container {
	install := g.ownContainer(installer, agent.CommandInstall, "500m", "256Mi")
	install.SecurityContext.RunAsNonRoot = new(true)
	if g.Agent.User != 0 {
		install.SecurityContext.RunAsUser = &g.Agent.User
	}
	if g.witness == nil || !g.witness.KernelLog {
		return []corev1.Container{install}
	}
	// In a sidecar the capability is out of the command's reach, and works whichever user the check's image has.
	reader := g.ownContainer(kernelReader, agent.CommandKernelLog, "200m", "256Mi")
	reader.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	reader.SecurityContext.RunAsUser, reader.SecurityContext.Capabilities.Add = new(int64(0)), []corev1.Capability{"SYSLOG"}
	return []corev1.Container{reader, install}
}

func (g *gang) ownContainer(name, command, cpu, memory string) corev1.Container {
	limits := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
	// Equal requests and limits keep a check's pod in the Guaranteed class if it asks for that.
	requests := limits
	if _, limited := g.Step.Workload.Resources.Limits[corev1.ResourceCPU]; !limited {
		requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("32Mi")}
		// A CPU limit slows the pod's start, so there is none unless the namespace wants one.
		if bound := g.bounds[corev1.ResourceCPU]; bound == nil || !bound.limited {
			delete(limits, corev1.ResourceCPU)
		}
	}
	return corev1.Container{
		Name: name, Image: g.Agent.Image, Command: []string{plan.RunnerBinary, command},
		Resources:    corev1.ResourceRequirements{Requests: requests, Limits: limits},
		VolumeMounts: []corev1.VolumeMount{{Name: agentVolume, MountPath: path.Dir(agent.Binary)}},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: ptr.To(false), ReadOnlyRootFilesystem: ptr.To(true),
			Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
}

func (g *gang) checkContainer() (corev1.Container, error) {
	w := &g.Step.Workload
	spec, err := plan.Literal(g.agentSpec())
	if err != nil {
		return corev1.Container{}, err
	}
	container := corev1.Container{
		Name: Container, Image: w.Image, ImagePullPolicy: w.ImagePullPolicy, WorkingDir: w.WorkingDir,
		Command: []string{agent.Binary, agent.CommandAgent}, SecurityContext: w.SecurityContext,
		Resources:    *w.Resources.DeepCopy(),
		VolumeMounts: append(slices.Clone(w.VolumeMounts), corev1.VolumeMount{Name: agentVolume, MountPath: path.Dir(agent.Binary)}),
		Env:          g.checkEnv(spec),
		EnvFrom:      slices.Clone(w.EnvFrom),
	}
	markSecrets(&container)
	g.requestNICs(&container.Resources)
	return container, nil
}

// checkEnv puts the runner's variables after the recipe's, so that they win.
func (g *gang) checkEnv(agentSpec string) []corev1.EnvVar {
	w := &g.Step.Workload
	var env []corev1.EnvVar
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		env = append(env, corev1.EnvVar{Name: name, Value: literal(w.Env[name])})
	}
	env = append(append(env, w.EnvRefs...),
		corev1.EnvVar{Name: agent.EnvSpec, Value: agentSpec},
		corev1.EnvVar{Name: agent.EnvNode, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "spec.nodeName"}}},
		corev1.EnvVar{Name: "SEATRIAL_RUN", Value: cmp.Or(g.StandsIn, g.Run.Name)},
		corev1.EnvVar{Name: "SEATRIAL_CHECK", Value: g.ID.Step},
		corev1.EnvVar{Name: "SEATRIAL_GANG", Value: text.Hash(append([]string{g.Run.UID, g.ID.Step}, g.nodes...)...)},
		corev1.EnvVar{Name: "SEATRIAL_ATTEMPT", Value: strconv.Itoa(g.ID.Number)},
		corev1.EnvVar{Name: "SEATRIAL_CHECK_TIMEOUT", Value: strconv.Itoa(int(g.Step.Clock.Timeout))},
	)
	if w.Contract == plan.ContractAICR {
		env = append(env,
			corev1.EnvVar{Name: "AICR_CHECK_TIMEOUT", Value: g.Step.Clock.ValidatorTimeout().String()},
			corev1.EnvVar{Name: "AICR_RUN_ID", Value: g.digest()},
		)
	}
	return env
}

// requestNICs adds the NICs that discovery chose, or corrects a default number that the nodes do not have.
func (g *gang) requestNICs(resources *corev1.ResourceRequirements) {
	for _, name := range g.NIC.Resources() {
		for _, list := range []*corev1.ResourceList{&resources.Requests, &resources.Limits} {
			if *list == nil {
				*list = corev1.ResourceList{}
			}
			(*list)[name] = *resource.NewQuantity(int64(g.NIC.PerNode), resource.DecimalSI)
		}
	}
}

func (g *gang) agentSpec() agent.Spec {
	w := &g.Step.Workload
	spec := agent.Spec{
		Command: w.Command, Verify: w.Verify, Launcher: w.Launcher, LauncherPath: w.LauncherPath, LauncherArgs: w.LauncherArgs,
		SearchPaths: w.SearchPaths, Clock: g.Step.Clock, Nodes: g.nodes, GPUsPerNode: g.Step.GPUsPerNode,
		Contract: w.Contract, Parser: g.Step.Parser, Stall: g.Step.Demands.Stall,
		Want: g.want, Witness: g.witness, LeastCPUs: leastCPUs(g.Step),
		MaskPaths:   secretMounts(w.VolumeMounts, w.Volumes),
		ReportBytes: min(messageBytes, podMessageBytes/(len(g.ownContainers())+len(w.InitContainers)+1)),
	}
	if g.size() > 1 {
		spec.Leader = fmt.Sprintf("%s-0.%s:%d", g.name, g.name, agent.Port)
	}
	if format, _ := formats.Describe(g.Step.Parser); format.Drives(w.Command) {
		spec.Racks = map[string][]int{}
		for rank, node := range g.nodes {
			spec.Racks[g.RackOf[node]] = append(spec.Racks[g.RackOf[node]], rank)
		}
	}
	return spec
}

// literal undoes the kubelet's expansion of $(VAR) and $$ in advance.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

func literalContainer(original corev1.Container) corev1.Container {
	container := *original.DeepCopy()
	for _, list := range [][]string{container.Command, container.Args} {
		for i := range list {
			list[i] = literal(list[i])
		}
	}
	for i := range container.Env {
		container.Env[i].Value = literal(container.Env[i].Value)
	}
	return container
}
