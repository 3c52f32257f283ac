package dcgm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

const maxIDBytes = 64

// dcgmReport is the output of dcgmi diag -j, in the shapes of both 3.x and 4.x.
type dcgmReport struct {
	V3 *dcgmBody `json:"DCGM GPU Diagnostic"`
	V4 *dcgmBody `json:"DCGM Diagnostic"`

	Iterations    []dcgmReport `json:"iterations"`
	OverallResult string       `json:"Overall Result"`

	dcgmVersions
	Metadata     dcgmVersions               `json:"metadata"`
	Serials      map[string]evidence.Scalar `json:"GPU Device Serials"`
	EntityGroups []struct {
		Group    string `json:"entity_group"`
		Entities []struct {
			ID     evidence.Scalar `json:"entity_id"`
			Serial string          `json:"serial_num"`
		} `json:"entities"`
	} `json:"entity_groups"`
}

type dcgmVersions struct {
	DCGM   evidence.Scalar `json:"version"`
	Driver evidence.Scalar `json:"Driver Version Detected"`
}

type dcgmBody struct {
	RuntimeError string `json:"runtime_error"`
	Categories   []struct {
		Name  string    `json:"category"`
		Tests dcgmTests `json:"tests"`
	} `json:"test_categories"`
}

// dcgmTests leaves out the nulls with which DCGM's nvvs pads the list.
type dcgmTests []*dcgmTest

func (t *dcgmTests) UnmarshalJSON(data []byte) error {
	err := json.Unmarshal(data, (*[]*dcgmTest)(t))
	*t = slices.DeleteFunc(*t, func(test *dcgmTest) bool { return test == nil })
	return err
}

type dcgmTest struct {
	Name    string       `json:"name"`
	Results []dcgmResult `json:"results"`
	Summary *dcgmResult  `json:"test_summary"`
}

func (t *dcgmTest) withSummary() []dcgmResult {
	if t.Summary == nil {
		return t.Results
	}
	return append(slices.Clone(t.Results), *t.Summary)
}

type dcgmResult struct {
	Status      string          `json:"status"`
	EntityGroup string          `json:"entity_group"`
	EntityID    evidence.Scalar `json:"entity_id"`
	GPUID       evidence.Scalar `json:"gpu_id"`
	GPUIDs      evidence.Scalar `json:"gpu_ids"`
	Warnings    dcgmWarnings    `json:"warnings"`
	Info        dcgmInfo        `json:"info"`
}

type dcgmWarning struct {
	Text           string `json:"warning"`
	DeploymentText string `json:"warnings"`
	ID             int    `json:"error_id"`
	Category       int    `json:"error_category"`
	Severity       int    `json:"error_severity"`
}

// dcgmWarnings is a list, or in early 3.x one string.
type dcgmWarnings []dcgmWarning

func (w *dcgmWarnings) UnmarshalJSON(data []byte) (err error) {
	if data[0] == '"' {
		*w = make(dcgmWarnings, 1)
		err = json.Unmarshal(data, &(*w)[0].Text)
	} else {
		err = json.Unmarshal(data, (*[]dcgmWarning)(w))
	}
	*w = slices.DeleteFunc(*w, func(warning dcgmWarning) bool { return warning == dcgmWarning{} })
	return err
}

// dcgmInfo is a list, or in 3.x one string.
type dcgmInfo []string

func (i *dcgmInfo) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*i = make(dcgmInfo, 1)
		return json.Unmarshal(data, &(*i)[0])
	}
	return json.Unmarshal(data, (*[]string)(i))
}

func (r dcgmResult) is(status string) bool { return strings.EqualFold(r.Status, status) }

func (r dcgmResult) skipped() bool { return r.is("Skip") || r.is("Not Run") }

// gpus is empty for a result about the whole node or a CPU.
func (r dcgmResult) gpus() []string {
	if r.EntityGroup != "" && r.EntityGroup != "GPU" {
		return nil
	}
	return strings.Fields(strings.ReplaceAll(string(cmp.Or(r.EntityID, r.GPUID, r.GPUIDs)), ",", " "))
}

func (r dcgmResult) place() string {
	if gpus := r.gpus(); len(gpus) > 0 {
		return " on GPU " + strings.Join(gpus, ",")
	}
	if r.EntityID != "" {
		return fmt.Sprintf(" on %s %s", r.EntityGroup, r.EntityID)
	}
	return ""
}

// partOf is the GPU that a result is about, if it is about one.
func (r dcgmReport) partOf(result dcgmResult) cause.Part {
	gpus := result.gpus()
	if len(gpus) != 1 {
		return cause.Part{}
	}
	part := cause.Part{Kind: cause.GPU, ID: evidence.Clip(gpus[0], maxIDBytes), Serial: string(r.Serials[gpus[0]])}
	for _, group := range r.EntityGroups {
		for _, entity := range group.Entities {
			if group.Group == "GPU" && string(entity.ID) == gpus[0] {
				part.Serial = entity.Serial
			}
		}
	}
	if part.Serial = evidence.Clip(part.Serial, maxIDBytes); evidence.Unavailable(part.Serial) {
		part.Serial = ""
	}
	return part
}

// gpuSerials has an entry for each GPU that the report lists, even one without a serial.
func (r dcgmReport) gpuSerials() []string {
	var serials []string
	for _, id := range slices.Sorted(maps.Keys(r.Serials)) {
		serials = append(serials, string(r.Serials[id]))
	}
	for _, group := range r.EntityGroups {
		for _, entity := range group.Entities {
			if group.Group == "GPU" {
				serials = append(serials, entity.Serial)
			}
		}
	}
	return serials
}

func (b *dcgmBody) gpusNamed() int {
	named := sets.New[string]()
	for _, category := range b.Categories {
		for _, test := range category.Tests {
			for _, result := range test.Results {
				named.Insert(result.gpus()...)
			}
		}
	}
	return len(named)
}
