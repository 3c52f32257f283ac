// Command seatrial-runner is the in-cluster half of Seatrial: every step of a generated
// workflow runs it, and every workload pod runs a copy of it as its first process.
package main

import (
	"fmt"
	"os"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/agent/host"
	"github.com/seatrial/seatrial/internal/agent/probe"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/version"
)

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "seatrial-runner is started by the workflows that `seatrial generate` writes")
		os.Exit(2)
	}
	switch command := os.Args[1]; command {
	case "--version":
		fmt.Println(version.Version)
	case agent.CommandInstall, agent.CommandAgent, agent.CommandRsh, agent.CommandRank, agent.CommandKernelLog, agent.CommandDriver:
		os.Exit(agent.Main(command, os.Args[2:]))
	case probe.Command:
		os.Exit(probe.Main(os.Args[2:], os.Stdout))
	case host.Command:
		os.Exit(host.Main(os.Args[2:], os.Stdout))
	default:
		os.Exit(runner.Main(plan.Role(command)))
	}
}
