package plan

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/text"
)

// Terms is what a check ran and had to show, in full. Its Rigor says less, so that a newer image or floor can still answer a fault.
// Time limits, retries and where the pods may be placed are no part of either. Its JSON is stored.
type Terms struct {
	Use   string `json:"use,omitempty"`
	Image string `json:"image"`
	// Command is for a reader. It leaves out scripts, and may be cut short.
	Command string `json:"command"`
	// Settings stands for the whole command, with its environment, files, devices and parser.
	Settings string   `json:"settings"`
	Expect   []string `json:"expect,omitempty"`
	// Floors are the catalog's, each with the gangs that it holds for.
	Floors   []string `json:"floors,omitempty"`
	Repeat   int      `json:"repeat,omitempty"`
	Duration Seconds  `json:"duration,omitempty"`
	Witness  *Witness `json:"witness,omitempty"`
}

// longestCommand is enough for a tool's flags.
const longestCommand = 160

// Terms gives those of a step.
func (s *Step) Terms() *Terms {
	w, demands := s.Workload, s.Demands
	demands.Floors, demands.SpeedIsOpen, demands.Stall = nil, false, Stall{}
	settings, _ := json.Marshal(Step{ // plain data
		Summary: Summary{GPUsPerNode: s.GPUsPerNode, DetectNIC: s.DetectNIC, NamedNIC: s.NamedNIC, Compare: s.Compare},
		Parser:  s.Parser, Demands: demands,
		Workload: Workload{
			Command: w.Command, Verify: w.Verify, WorkingDir: w.WorkingDir, Contract: w.Contract, Files: w.Files,
			Launcher: w.Launcher, LauncherPath: w.LauncherPath, LauncherArgs: w.LauncherArgs,
			Env: w.Env, EnvRefs: w.EnvRefs, EnvFrom: w.EnvFrom, SearchPaths: w.SearchPaths, ComputeDomain: w.ComputeDomain, Claims: w.Claims,
			Volumes: w.Volumes, VolumeMounts: w.VolumeMounts, InitContainers: w.InitContainers,
		},
	})
	words := slices.Clone(w.Command)
	for i, word := range words {
		if strings.Contains(word, "\n") {
			words[i] = "(a script)"
		}
	}
	terms := &Terms{
		Use: s.Use, Image: w.Image, Command: text.Line(strings.Join(words, " "), longestCommand), Settings: text.Hash(string(settings)),
		Expect: s.Expect, Repeat: s.Clock.Repeat, Duration: s.Clock.Duration, Witness: s.Witness,
	}
	for _, floor := range s.Demands.Floors {
		terms.Floors = append(terms.Floors, floor.Rule()+" on "+floor.Gangs())
	}
	return terms
}
