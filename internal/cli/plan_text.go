package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

// mostRows keeps the text readable for any fleet. The JSON leaves nothing out.
const mostRows = 20

func writeFullPlan(out io.Writer, result *compile.Result, warnings []string) error {
	table := newTable(out)
	writeHardware(table, result)
	if result.Survey != nil {
		writeGroups(table, result.Survey, mostRows)
		writeExcluded(table, result.Survey, mostRows)
	}
	writeSection(table, "WARNINGS", warnings)
	writeNICs(table, result)
	writeSpeeds(table, result)
	writeWitness(table, result)
	writeFragments(table, result.Explanation.Fragments)
	writeSettings(table, result.Explanation.Steps)
	writeBudget(table, result)
	return table.Flush()
}

func writeHardware(table io.Writer, result *compile.Result) {
	hardware, explanation := result.Outline.Hardware, result.Explanation
	gpu := "not set"
	if hardware.GPU != "" {
		gpu = fmt.Sprintf("%s (%s)", hardware.GPU, explanation.GPUFrom)
	}
	fmt.Fprintf(table, "Recipe\t%s\nPlatform\t%s (%s)\nGPU\t%s\n", result.Metadata.Name, hardware.Platform, explanation.PlatformFrom, gpu)
	if survey := result.Survey; survey != nil {
		fmt.Fprintf(table, "Detected\t%s, %s\n", survey.Detected.Platform, cmp.Or(text.Printable(survey.Detected.GPU), "no label names the GPU"))
		fmt.Fprintf(table, "Nodes\t%d of %d to test, in %s; minCoverage is %g%%\n",
			fleet.CountTargeted(survey.Racks), survey.Targeted, text.Count(len(survey.Racks), "group"), result.Outline.Target.MinCoverage)
	}
}

func writeGroups(table io.Writer, survey *fleet.Survey, most int) {
	var rows []string
	for _, rack := range survey.Racks {
		rows = append(rows, fmt.Sprintf("%s\t%d\t%s\t%s", rack.Name, len(rack.Nodes), rack.Nodes[0].Name, rack.Nodes[len(rack.Nodes)-1].Name))
	}
	writeSection(table, "GROUP\tNODES\tFIRST\tLAST", firstRows(rows, most))
}

func writeExcluded(table io.Writer, survey *fleet.Survey, most int) {
	var rows []string
	exclude := func(nodes []fleet.Exclusion, verdict results.Verdict) {
		for _, node := range nodes {
			rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s", node.Node, cmp.Or(node.Rack, "-"), verdict, node.Reason))
		}
	}
	exclude(survey.Failed, results.Failed)
	exclude(survey.LeftOut, results.LeftOut)
	writeSection(table, "EXCLUDED\tGROUP\tCOUNTS AS\tREASON", firstRows(rows, most))
}

func firstRows(rows []string, most int) []string {
	if len(rows) <= most {
		return rows
	}
	return append(rows[:most], fmt.Sprintf("and %d more, which `seatrial plan --format json` lists", len(rows)-most))
}

// writeSection writes nothing if there are no rows.
func writeSection(table io.Writer, heading string, rows []string) {
	if len(rows) > 0 {
		fmt.Fprintf(table, "\n%s\n%s\n", heading, text.Printable(strings.Join(rows, "\n")))
	}
}

func writeNICs(table io.Writer, result *compile.Result) {
	var rows []string
	for _, check := range result.Checks {
		if check.DetectNIC != nil && check.Skip == "" {
			rows = append(rows, check.Name+"\t"+detectedNICs(check, result.Survey))
		}
	}
	writeSection(table, "CHECK\tDETECTED NICS", rows)
}

func detectedNICs(check plan.Step, survey *fleet.Survey) string {
	if survey == nil {
		return fmt.Sprintf("left to the run, which looks for %d a node", check.DetectNIC.PerNode)
	}
	return survey.NICs[check.Name].String() + " would be requested"
}

func writeWitness(table io.Writer, result *compile.Result) {
	var checks text.Groups[string]
	for _, check := range result.Checks {
		switch watch := check.Witness; {
		case check.GPUsPerNode == 0 || check.Skip != "":
		case watch == nil:
			checks.Add("off", check.Name)
		case watch.Required:
			checks.Add("required", check.Name)
		case watch.KernelLog:
			checks.Add("on", check.Name)
		default:
			checks.Add("on, without the kernel log", check.Name)
		}
	}
	var rows []string
	for state, names := range checks.All() {
		rows = append(rows, state+"\t"+text.Some(names, 5))
	}
	writeSection(table, "WITNESS\tCHECKS", rows)
}

func writeFragments(table io.Writer, fragments []compile.FragmentUse) {
	var rows []string
	for _, fragment := range fragments {
		for _, decision := range fragment.Decisions {
			matched, why := "no", decision.Why
			if decision.Matched {
				matched = "yes"
			}
			if len(fragment.Decisions) > 1 {
				why += " (" + text.Some(decision.Checks, 5) + ")"
			}
			rows = append(rows, fragment.Name+"\t"+matched+"\t"+why)
		}
	}
	writeSection(table, "FRAGMENT\tMATCHED\tWHY", rows)
}

func writeSettings(table io.Writer, steps []compile.StepSettings) {
	const longestValue = 120
	for _, step := range steps {
		fmt.Fprintf(table, "\nSETTINGS OF %s\tLAYER\tVALUE\n", step.Name)
		for _, setting := range step.Settings {
			fmt.Fprintf(table, "%s\t%s\t%s\n", setting.Path, setting.Layer, text.Line(setting.Value, longestValue))
		}
	}
}
