package agent

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/plan"
)

// torchPort is torchrun's own default.
const torchPort = "29500"

func (a *agent) processesPerNode() int { return max(1, a.GPUsPerNode) }

func (a *agent) nodeRank() int {
	return slices.IndexFunc(a.gang.members, func(m member) bool { return m.Node == a.pod.node })
}

// launchCommand wraps the user's command in its launcher.
func (a *agent) launchCommand() ([]string, error) {
	nodes, perNode := len(a.gang.members), a.processesPerNode()
	switch a.Launcher {
	case plan.LauncherTorch:
		return slices.Concat([]string{
			cmp.Or(a.LauncherPath, "torchrun"), "--nnodes", strconv.Itoa(nodes), "--nproc-per-node", strconv.Itoa(perNode),
			"--node-rank", strconv.Itoa(a.nodeRank()), "--master-addr", a.gang.members[0].Address, "--master-port", torchPort,
		}, a.LauncherArgs, a.Command), nil
	case plan.LauncherMPI:
		hostfile, err := a.writeHostfile()
		command := []string{
			cmp.Or(a.LauncherPath, "mpirun"), "--allow-run-as-root", "--hostfile", hostfile,
			"-np", strconv.Itoa(nodes * perNode), "-N", strconv.Itoa(perNode),
			// Only the leader has a link to every pod, so it starts every daemon itself.
			"--mca", "plm_rsh_agent", a.pod.self + " " + CommandRsh, "--mca", "plm_rsh_no_tree_spawn", "1",
		}
		// Open MPI would bind a rank to one core or socket without regard to its GPU.
		if !slices.ContainsFunc(a.LauncherArgs, func(arg string) bool { return strings.HasSuffix(arg, "-bind-to") }) {
			command = append(command, "--bind-to", "none")
		}
		return slices.Concat(command, a.LauncherArgs, []string{a.pod.self, CommandRank}), err
	case plan.LauncherExec:
	}
	return a.Command, nil
}

// writeHostfile lists addresses, which need no name service.
func (a *agent) writeHostfile() (string, error) {
	var hosts strings.Builder
	for rank, m := range a.gang.members {
		host := m.Address
		if rank == 0 {
			host = "localhost"
		}
		fmt.Fprintf(&hosts, "%s slots=%d\n", host, a.processesPerNode())
		a.out.note(fmt.Sprintf("%sranks from %d run on %s (%s)", MarkerPrefix, rank*a.processesPerNode(), m.Node, m.Address))
	}
	path := filepath.Join(a.pod.dir, "hostfile")
	return path, os.WriteFile(path, []byte(hosts.String()), 0o600)
}

// commandEnv is the container's environment less the agent's own, with the gang's shape added.
// MPI's daemons get it too, which is how it reaches every rank.
func (a *agent) commandEnv() []string {
	env := slices.DeleteFunc(slices.Clone(a.pod.env), func(variable string) bool {
		return strings.HasPrefix(variable, EnvMaskPrefix) || strings.HasPrefix(variable, EnvSpec+"=")
	})
	set := func(name, value string) {
		env = append(slices.DeleteFunc(env, func(variable string) bool { return strings.HasPrefix(variable, name+"=") }), name+"="+value)
	}
	for _, name := range slices.Sorted(maps.Keys(a.SearchPaths)) {
		set(name, strings.Join(slices.Concat(a.SearchPaths[name], filepath.SplitList(lookupEnv(env, name))), ":"))
	}
	if len(a.Nodes) > 0 {
		// torchrun reads these names, so a script that calls it itself needs no flags.
		set("PET_NNODES", strconv.Itoa(len(a.gang.members)))
		set("PET_NPROC_PER_NODE", strconv.Itoa(a.processesPerNode()))
		set("PET_NODE_RANK", strconv.Itoa(a.nodeRank()))
		set("PET_MASTER_ADDR", a.gang.members[0].Address)
		set("PET_MASTER_PORT", torchPort)
	}
	// Python would hold back the very lines that explain a hang.
	if lookupEnv(env, "PYTHONUNBUFFERED") == "" {
		set("PYTHONUNBUFFERED", "1")
	}
	if a.Launcher == plan.LauncherMPI {
		set(envSocket, a.socket())
	}
	return env
}
