package convert

import (
	"cmp"

	"github.com/seatrial/seatrial/internal/doc"
)

// The part of the recipe format that conversion writes, in the order in which it is printed.
// A *doc.Node keeps its place in the source; any other value takes that of the nearest At.
type (
	outRecipe struct {
		APIVersion string      `json:"apiVersion"`
		Kind       string      `json:"kind"`
		Metadata   outMetadata `json:"metadata"`
		Spec       outSpec     `json:"spec"`
	}
	outMetadata struct {
		At          *doc.Node
		Name        *doc.Node `json:"name"`
		Namespace   *doc.Node `json:"namespace"`
		Labels      *doc.Node `json:"labels"`
		Annotations *doc.Node `json:"annotations"`
	}
	outSpec struct {
		At          *doc.Node
		Platform    string     `json:"platform"`
		GPU         string     `json:"gpu"`
		RunnerImage string     `json:"runnerImage"`
		Target      target     `json:"target"`
		Fragments   []fragment `json:"fragments"`
		Checks      []check    `json:"checks"`
	}
	target struct {
		At               *doc.Node
		NodeSelector     *doc.Node `json:"nodeSelector"`
		MatchExpressions *doc.Node `json:"matchExpressions"`
		Nodes            *doc.Node `json:"nodes"`
		Taints           *doc.Node `json:"taints"`
		IncludeCordoned  bool      `json:"includeCordoned"`
	}
	fragment struct {
		At   *doc.Node
		Name string `json:"name"`
		When struct {
			Expression *doc.Node `json:"expression"`
		} `json:"when"`
		Settings *doc.Node `json:"settings"`
	}
	check struct {
		At    *doc.Node
		Name  string   `json:"name"`
		Use   string   `json:"use"`
		With  with     `json:"with"`
		Scope string   `json:"scope"`
		Needs []string `json:"needs"`
		Skip  string   `json:"skip"`
		Settings
	}
	with struct {
		Check           string      `json:"check"`
		Phase           string      `json:"phase"`
		Version         string      `json:"version"`
		MaxBytes        *doc.Node   `json:"maxBytes"`
		Iterations      *doc.Node   `json:"iterations"`
		Cycles          *doc.Node   `json:"cycles"`
		Level           *doc.Node   `json:"level"`
		Port            *doc.Node   `json:"port"`
		Steps           *doc.Node   `json:"steps"`
		SourceRepo      *doc.Node   `json:"sourceRepo"`
		CheckpointEvery *doc.Node   `json:"checkpointEvery"`
		DriverVersion   *doc.Node   `json:"driverVersion"`
		Probes          []string    `json:"probes"`
		Constraints     []*doc.Node `json:"constraints"`
		Namespaces      []*doc.Node `json:"namespaces"`
		Resources       []*doc.Node `json:"resources"`
		Asserts         []*doc.Node `json:"asserts"`
	}
)

// name is what the compiler will call the check.
func (c check) name() string { return cmp.Or(c.Name, c.Use) }

// Settings are those of a check or a fragment. The type is exported so that reflection may read it where it is embedded.
type Settings struct {
	NodesPerJob        *doc.Node   `json:"nodesPerJob"`
	Isolate            bool        `json:"isolate"`
	Launcher           string      `json:"launcher"`
	LauncherPath       *doc.Node   `json:"launcherPath"`
	LauncherArgs       []*doc.Node `json:"launcherArgs"`
	Image              *doc.Node   `json:"image"`
	Command            []*doc.Node `json:"command"`
	Args               *doc.Node   `json:"args"`
	Parser             string      `json:"parser"`
	Expect             []*doc.Node `json:"expect"`
	Timeout            *doc.Node   `json:"timeout"`
	FirstStepTimeout   *doc.Node   `json:"firstStepTimeout"`
	Repeat             *doc.Node   `json:"repeat"`
	MaxConcurrent      *doc.Node   `json:"maxConcurrent"`
	Retries            *doc.Node   `json:"retries"`
	RetryOn            []string    `json:"retryOn"`
	GPUsPerNode        *doc.Node   `json:"gpusPerNode"`
	MNNVL              *doc.Node   `json:"mnnvl"`
	NICResource        *doc.Node   `json:"nicResource"`
	NICsPerNode        *doc.Node   `json:"nicsPerNode"`
	RDMA               bool        `json:"rdma"`
	Env                *doc.Node   `json:"env"`
	Resources          *doc.Node   `json:"resources"`
	Tolerations        []*doc.Node `json:"tolerations"`
	Volumes            []*doc.Node `json:"volumes"`
	VolumeMounts       []*doc.Node `json:"volumeMounts"`
	InitContainers     []*doc.Node `json:"initContainers"`
	SecurityContext    *doc.Node   `json:"securityContext"`
	HostNetwork        *doc.Node   `json:"hostNetwork"`
	ImagePullSecrets   *doc.Node   `json:"imagePullSecrets"`
	ServiceAccountName *doc.Node   `json:"serviceAccountName"`
	PriorityClassName  *doc.Node   `json:"priorityClassName"`
	SchedulerName      *doc.Node   `json:"schedulerName"`
	Labels             *doc.Node   `json:"labels"`
	Annotations        *doc.Node   `json:"annotations"`
	Files              *doc.Node   `json:"files"`
}

// mount adds a volume and mounts it.
func (s *Settings) mount(at *doc.Node, name, path, kind string, source *doc.Node) {
	s.Volumes = append(s.Volumes, mapping(at, "name", name).With(kind, source))
	s.VolumeMounts = append(s.VolumeMounts, mapping(at, "name", name, "mountPath", path))
}
