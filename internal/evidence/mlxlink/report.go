package mlxlink

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
)

// The sections that are judged.
const (
	operational     = "Operational Info"
	troubleshooting = "Troubleshooting Info"
	counters        = "Physical Counters and BER Info"
	module          = "Module Info"
)

var sections = []string{operational, troubleshooting, counters, module}

// fields holds a port's values by section and name. A value for each lane has commas between them.
type fields map[string]map[string]string

type jsonReport struct {
	Status struct {
		Code    *int   `json:"code"`
		Message string `json:"message"`
	} `json:"status"`
	Result struct {
		Output map[string]json.RawMessage `json:"output"`
	} `json:"result"`
}

func decode(document []byte) (r jsonReport, err error) {
	err = json.Unmarshal(document, &r)
	return r, err
}

func (r jsonReport) fields() fields {
	all := fields{}
	for _, section := range sections {
		var values map[string]json.RawMessage
		if json.Unmarshal(r.Result.Output[section], &values) != nil {
			continue
		}
		all[section] = map[string]string{}
		for name, raw := range values {
			var lanes struct{ Values []string }
			var one evidence.Scalar
			if json.Unmarshal(raw, &lanes) == nil {
				all[section][name] = strings.Join(lanes.Values, ",")
			} else if json.Unmarshal(raw, &one) == nil {
				all[section][name] = strings.TrimSpace(string(one))
			}
		}
	}
	return all
}

// textReport collects what mlxlink prints without --json.
type textReport struct {
	fields  fields
	section string
}

// read reports whether text belongs to a report.
func (r *textReport) read(text string) bool {
	const maxFields = 128
	if i := slices.Index(sections, text); i >= 0 {
		if r.fields == nil {
			r.fields = fields{}
		}
		if r.section = sections[i]; r.fields[r.section] == nil {
			r.fields[r.section] = map[string]string{}
		}
		return true
	}
	name, value, isField := strings.Cut(text, ":")
	values := r.fields[r.section]
	if !isField || values == nil || len(values) == maxFields {
		return false
	}
	// The sections that are not judged run on into these, so the first value of a name stands.
	if name = evidence.Clip(strings.TrimSpace(name), 64); values[name] == "" {
		values[name] = evidence.Clip(strings.TrimSpace(value), 160)
	}
	return true
}
