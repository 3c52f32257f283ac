package cli

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/expect"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report/export"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/yamltree"
	"github.com/seatrial/seatrial/platforms/gpus"
)

func judgeCommand() *cli.Command {
	return &cli.Command{
		Name:      "judge",
		Usage:     "Judge a tool's saved log as a run would",
		ArgsUsage: "FILE|-",
		Description: `Exits 0 if the log passes, 1 if it fails, and 3 if it cannot be read or shows only a set-up problem, such as an old driver.
It cannot know the tool's exit code, and applies no default floor. "-" is standard input.

   seatrial judge --parser nccl --expect 'busBandwidthGBps >= 800' all-reduce.log
   dcgmi diag -r 2 -j | seatrial judge --parser dcgm --command 'dcgmi diag -r 2' -`,
		Flags: []cli.Flag{
			oneOf("parser", "`NAME` of the log's format, required", formats.Names()),
			&cli.StringSliceFlag{Name: "expect", Usage: "`RULE` that the metrics must meet; one that uses nodes needs --nodes"},
			&cli.StringSliceFlag{Name: "compare", Usage: "`METRIC=higher` or METRIC=lower, as in a check's compare, so that a metric of your own is the worst of its parts"},
			&cli.IntFlag{Name: "nodes", Usage: "`COUNT` of nodes that should have taken part", DefaultText: "not checked"},
			&cli.IntFlag{Name: "gpus-per-node", Usage: "`COUNT` of GPUs that each should have used", DefaultText: "not checked"},
			&cli.StringFlag{Name: "command", Usage: "`COMMAND` that wrote the log, which tells what DCGM or nvbandwidth should have run"},
			&cli.BoolFlag{Name: "rdma", Usage: "require that NCCL used RDMA, or that an inventory shows an active port"},
			&cli.BoolFlag{Name: "no-gpudirect", Usage: "with --rdma, accept traffic through host memory, as gpuDirect: false does"},
			&cli.BoolFlag{Name: "one-nvlink-domain", Usage: "require that NCCL sent nothing over the network, as inside an NVL72 rack"},
			oneOf("gpu", "`TYPE` of GPU, for an inventory whose GPU name does not tell", gpus.Types()),
			&cli.StringFlag{Name: "driver-version", Usage: "`VERSION` of the driver that an inventory must show"},
			&cli.StringFlag{Name: "vbios-version", Usage: "`VERSION` of the VBIOS that an inventory must show"},
			formatFlag("text", "json"),
		},
		Action: judgeLog,
	}
}

// judgement is the JSON form of `seatrial judge`. Within a version, fields are only ever added.
type judgement struct {
	Version int             `json:"version"`
	Parser  string          `json:"parser"`
	Verdict results.Verdict `json:"verdict"`
	evidence.Evidence
	// These say in sentences what Causes says.
	Problems   []string `json:"problems,omitempty"`
	Untested   string   `json:"untested,omitempty"`
	Violations []string `json:"violations,omitempty"`
}

func judgeLog(c *cli.Context) error {
	format, known := formats.Describe(c.String("parser"))
	switch {
	case !c.IsSet("parser"):
		return usageErrorf(c, "judge needs --parser, one of %s", strings.Join(formats.Names(), ", "))
	case !known:
		return usageErrorf(c, "%s", yamltree.Unknown("parser", c.String("parser"), formats.Names()))
	case c.NArg() != 1:
		return usageErrorf(c, "judge takes one log file, or - for standard input")
	}
	want, err := wantOfFlags(c)
	if err != nil {
		return err
	}
	rules, err := rulesOfFlags(c, format)
	if err != nil {
		return err
	}
	shown, err := readEvidence(c, format.New(want))
	if err != nil {
		return exitError{exitCouldNotTest, err}
	}

	found := judgeEvidence(format.Name, shown, rules, want.Nodes)
	write := writeJudgement
	if c.String("format") == "json" {
		write = export.WriteJSON
	}
	switch err := write(c.App.Writer, found); {
	case err != nil:
		return exitError{exitCouldNotTest, err}
	case found.Verdict == results.Passed:
		return nil
	case found.Verdict == results.Error:
		return exitError{code: exitCouldNotTest}
	}
	return exitError{code: exitFailed}
}

func wantOfFlags(c *cli.Context) (evidence.Want, error) {
	for _, name := range []string{"nodes", "gpus-per-node"} {
		if c.IsSet(name) && c.Int(name) < 1 {
			return evidence.Want{}, usageErrorf(c, "--%s must be at least 1", name)
		}
	}
	gpu := c.String("gpu")
	if c.IsSet("gpu") && !slices.Contains(gpus.Types(), gpu) {
		return evidence.Want{}, usageErrorf(c, "%s", yamltree.Unknown("GPU type", gpu, gpus.Types()))
	}
	higherIsBetter := map[string]bool{}
	for _, declared := range c.StringSlice("compare") {
		metric, better, _ := strings.Cut(declared, "=")
		if better != string(plan.Higher) && better != string(plan.Lower) {
			return evidence.Want{}, usageErrorf(c, "--compare %.80q: write METRIC=higher or METRIC=lower", declared)
		}
		higherIsBetter[metric] = better == string(plan.Higher)
	}
	return evidence.Want{
		HigherIsBetter: higherIsBetter, GPU: gpu, ViaHostMemory: c.Bool("no-gpudirect"), OneNVLinkDomain: c.Bool("one-nvlink-domain"),
		Nodes: c.Int("nodes"), GPUsPerNode: c.Int("gpus-per-node"), Command: strings.Fields(c.String("command")),
		RDMA: c.Bool("rdma"), DriverVersion: c.String("driver-version"), VBIOSVersion: c.String("vbios-version"),
	}, nil
}

func rulesOfFlags(c *cli.Context, format evidence.Format) ([]*expect.Rule, error) {
	var rules []*expect.Rule
	for _, source := range c.StringSlice("expect") {
		rule, err := expect.Compile(source, format)
		if err != nil {
			return nil, usageErrorf(c, "--expect %.80q: %w", source, err)
		}
		// With nodes taken as 0, a floor that grows with the gang would always be met.
		if rule.UsesNodes() && !c.IsSet("nodes") {
			return nil, usageErrorf(c, "--expect %.80q uses nodes, so it needs --nodes", source)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

func readEvidence(c *cli.Context, parser evidence.Parser) (evidence.Evidence, error) {
	if c.Args().First() == "-" {
		return evidence.Read(parser, c.App.Reader)
	}
	file, err := os.Open(c.Args().First())
	if err != nil {
		return evidence.Evidence{}, err
	}
	defer file.Close()
	return evidence.Read(parser, file)
}

func judgeEvidence(parser string, shown evidence.Evidence, rules []*expect.Rule, nodes int) judgement {
	found := judgement{
		Version: 1, Parser: parser, Evidence: shown,
		Problems: shown.Causes.Details(), Violations: expect.Violations(shown, rules, nodes).Details(),
	}
	found.Causes, found.Suspects = expect.Judge(shown, rules, nodes), nil
	if shown.Omitted > 0 {
		found.Problems = append(found.Problems, fmt.Sprintf("and %d more", shown.Omitted))
	}
	if found.Verdict = results.VerdictOf(found.Causes); found.Verdict == results.Error {
		found.Untested = found.Causes[0].Detail
	}
	return found
}

func writeJudgement(out io.Writer, j judgement) error {
	var metrics, facts []string
	for _, name := range slices.Sorted(maps.Keys(j.Metrics)) {
		metrics = append(metrics, name+"\t"+strconv.FormatFloat(j.Metrics[name], 'f', -1, 64))
	}
	for _, name := range slices.Sorted(maps.Keys(j.Facts)) {
		facts = append(facts, name+"\t"+j.Facts[name])
	}
	table := newTable(out)
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(table, "\n%s\n  %s\n", title, strings.Join(lines, "\n  "))
		}
	}
	fmt.Fprintln(table, j.Verdict)
	section("Problems", j.causeLines())
	section("Notes", j.Notes)
	section("Metrics", metrics)
	section("Facts", facts)
	return table.Flush()
}

// causeLines gives each cause's code and place, its evidence and, after the last of a kind, what to do.
func (j judgement) causeLines() []string {
	var lines []string
	for i, c := range j.Causes {
		if i == 0 || heading(c) != heading(j.Causes[i-1]) {
			lines = append(lines, heading(c))
		}
		lines = append(lines, "  "+c.Detail)
		if i+1 == len(j.Causes) || j.Causes[i+1].Code != c.Code {
			lines = append(lines, "  Do: "+c.Code.Row().Remedy)
		}
	}
	if j.Omitted > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", j.Omitted))
	}
	return lines
}

func heading(c cause.Cause) string {
	text := string(c.Code)
	if c.Node != "" {
		text += " on " + c.Node
	}
	if c.Part.Kind != "" {
		text += ", " + strings.TrimSpace(string(c.Part.Kind)+" "+c.Part.ID)
	}
	if c.Part.Serial != "" {
		text += " (serial " + c.Part.Serial + ")"
	}
	if c.Part.Address != "" {
		text += " at " + c.Part.Address
	}
	return text
}
