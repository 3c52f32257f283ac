package convert

import (
	"cmp"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// The part of the recipe format that conversion writes, in the order in which it is printed.
// A *yamltree.Node keeps its place in the source; any other value takes that of the nearest At.
type (
	outRecipe struct {
		APIVersion string      `json:"apiVersion"`
		Kind       string      `json:"kind"`
		Metadata   outMetadata `json:"metadata"`
		Spec       outSpec     `json:"spec"`
	}
	outMetadata struct {
		At          *yamltree.Node
		Name        *yamltree.Node `json:"name"`
		Namespace   *yamltree.Node `json:"namespace"`
		Labels      *yamltree.Node `json:"labels"`
		Annotations *yamltree.Node `json:"annotations"`
	}
	outSpec struct {
		At            *yamltree.Node
		Platform      string         `json:"platform"`
		GPU           string         `json:"gpu"`
		Fabric        *yamltree.Node `json:"fabric"`
		RunnerImage   string         `json:"runnerImage"`
		ImageRegistry string         `json:"imageRegistry"`
		Target        target         `json:"target"`
		Fragments     []fragment     `json:"fragments"`
		Checks        []check        `json:"checks"`
	}
	target struct {
		At               *yamltree.Node
		NodeSelector     *yamltree.Node `json:"nodeSelector"`
		MatchExpressions *yamltree.Node `json:"matchExpressions"`
		Nodes            *yamltree.Node `json:"nodes"`
		Taints           *yamltree.Node `json:"taints"`
		IncludeCordoned  bool           `json:"includeCordoned"`
	}
	fragment struct {
		At   *yamltree.Node
		Name string `json:"name"`
		When struct {
			Expression *yamltree.Node `json:"expression"`
		} `json:"when"`
		Settings *yamltree.Node `json:"settings"`
	}
	check struct {
		At    *yamltree.Node
		Name  string   `json:"name"`
		Use   string   `json:"use"`
		With  with     `json:"with"`
		Scope string   `json:"scope"`
		Needs []string `json:"needs"`
		Skip  string   `json:"skip"`
		Settings
	}
	with struct {
		Check           string           `json:"check"`
		Phase           string           `json:"phase"`
		Version         string           `json:"version"`
		MaxBytes        *yamltree.Node   `json:"maxBytes"`
		Iterations      *yamltree.Node   `json:"iterations"`
		Cycles          *yamltree.Node   `json:"cycles"`
		Seconds         *yamltree.Node   `json:"seconds"`
		Level           *yamltree.Node   `json:"level"`
		Port            *yamltree.Node   `json:"port"`
		Steps           *yamltree.Node   `json:"steps"`
		SourceRepo      *yamltree.Node   `json:"sourceRepo"`
		CheckpointEvery *yamltree.Node   `json:"checkpointEvery"`
		DriverVersion   *yamltree.Node   `json:"driverVersion"`
		Probes          []string         `json:"probes"`
		Constraints     []*yamltree.Node `json:"constraints"`
		Namespaces      []*yamltree.Node `json:"namespaces"`
		Resources       []*yamltree.Node `json:"resources"`
		Asserts         []*yamltree.Node `json:"asserts"`
	}
)

// name is what the compiler will call the check.
func (c check) name() string { return cmp.Or(c.Name, c.Use) }

// Settings are those of a check or a fragment. The type is exported so that reflection may read it where it is embedded.
type Settings struct {
	NodesPerJob        *yamltree.Node   `json:"nodesPerJob"`
	Isolate            bool             `json:"isolate"`
	Launcher           string           `json:"launcher"`
	LauncherPath       *yamltree.Node   `json:"launcherPath"`
	LauncherArgs       []*yamltree.Node `json:"launcherArgs"`
	Image              *yamltree.Node   `json:"image"`
	Command            []*yamltree.Node `json:"command"`
	Args               *yamltree.Node   `json:"args"`
	Parser             string           `json:"parser"`
	Expect             []*yamltree.Node `json:"expect"`
	Timeout            *yamltree.Node   `json:"timeout"`
	FirstStepTimeout   *yamltree.Node   `json:"firstStepTimeout"`
	Repeat             *yamltree.Node   `json:"repeat"`
	MaxConcurrent      *yamltree.Node   `json:"maxConcurrent"`
	Retries            *yamltree.Node   `json:"retries"`
	RetryOn            []string         `json:"retryOn"`
	GPUsPerNode        *yamltree.Node   `json:"gpusPerNode"`
	MNNVL              *yamltree.Node   `json:"mnnvl"`
	NICResource        *yamltree.Node   `json:"nicResource"`
	NICsPerNode        *yamltree.Node   `json:"nicsPerNode"`
	RDMA               bool             `json:"rdma"`
	Env                *yamltree.Node   `json:"env"`
	Resources          *yamltree.Node   `json:"resources"`
	Tolerations        []*yamltree.Node `json:"tolerations"`
	Volumes            []*yamltree.Node `json:"volumes"`
	VolumeMounts       []*yamltree.Node `json:"volumeMounts"`
	InitContainers     []*yamltree.Node `json:"initContainers"`
	SecurityContext    *yamltree.Node   `json:"securityContext"`
	HostNetwork        *yamltree.Node   `json:"hostNetwork"`
	ImagePullSecrets   *yamltree.Node   `json:"imagePullSecrets"`
	ServiceAccountName *yamltree.Node   `json:"serviceAccountName"`
	PriorityClassName  *yamltree.Node   `json:"priorityClassName"`
	SchedulerName      *yamltree.Node   `json:"schedulerName"`
	Labels             *yamltree.Node   `json:"labels"`
	Annotations        *yamltree.Node   `json:"annotations"`
	Files              *yamltree.Node   `json:"files"`
}

// mount adds a volume and mounts it.
func (s *Settings) mount(at *yamltree.Node, name, path, kind string, source *yamltree.Node) {
	s.Volumes = append(s.Volumes, mapping(at, "name", name).With(kind, source))
	s.VolumeMounts = append(s.VolumeMounts, mapping(at, "name", name, "mountPath", path))
}
