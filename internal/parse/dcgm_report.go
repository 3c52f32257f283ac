package parse

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// dcgmReport is the output of dcgmi diag -j, in the shapes of both 3.x and 4.x.
type dcgmReport struct {
	V3 *dcgmBody `json:"DCGM GPU Diagnostic"`
	V4 *dcgmBody `json:"DCGM Diagnostic"`

	Iterations    []dcgmReport `json:"iterations"`
	OverallResult string       `json:"Overall Result"`

	dcgmVersions
	Metadata     dcgmVersions      `json:"metadata"`
	Serials      map[string]scalar `json:"GPU Device Serials"`
	EntityGroups []struct {
		Group    string `json:"entity_group"`
		Entities []struct {
			Serial string `json:"serial_num"`
		} `json:"entities"`
	} `json:"entity_groups"`
}

type dcgmVersions struct {
	DCGM   scalar `json:"version"`
	Driver scalar `json:"Driver Version Detected"`
}

type dcgmBody struct {
	RuntimeError string `json:"runtime_error"`
	Categories   []struct {
		Name  string     `json:"category"`
		Tests []dcgmTest `json:"tests"`
	} `json:"test_categories"`
}

type dcgmTest struct {
	Name    string       `json:"name"`
	Results []dcgmResult `json:"results"`
	Summary *dcgmResult  `json:"test_summary"`
}

type dcgmResult struct {
	Status      string       `json:"status"`
	EntityGroup string       `json:"entity_group"`
	EntityID    scalar       `json:"entity_id"`
	GPUID       scalar       `json:"gpu_id"`
	GPUIDs      scalar       `json:"gpu_ids"`
	Warnings    dcgmWarnings `json:"warnings"`
}

type dcgmWarning struct {
	Text           string `json:"warning"`
	DeploymentText string `json:"warnings"`
	ID             int    `json:"error_id"`
	Severity       int    `json:"error_severity"`
}

// dcgmWarnings is a list, or in early 3.x one string.
type dcgmWarnings []dcgmWarning

func (w *dcgmWarnings) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*w = make(dcgmWarnings, 1)
		return json.Unmarshal(data, &(*w)[0].Text)
	}
	return json.Unmarshal(data, (*[]dcgmWarning)(w))
}

var dcgmAdvice = map[int]string{
	1: "monitor the GPU",
	2: "isolate the GPU",
	4: "needs triage",
	5: "a configuration matter",
	6: "reset the GPU",
}

// detail renders the first warning as the end of a sentence.
func (w dcgmWarnings) detail() string {
	if len(w) == 0 {
		return ""
	}
	first, code := w[0], ""
	if advice, ok := dcgmAdvice[first.Severity]; ok {
		code = fmt.Sprintf(" (error %d, %s)", first.ID, advice)
	} else if first.ID != 0 {
		code = fmt.Sprintf(" (error %d)", first.ID)
	}
	return code + ": " + cmp.Or(first.Text, first.DeploymentText)
}

func (r dcgmResult) is(status string) bool { return strings.EqualFold(r.Status, status) }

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
