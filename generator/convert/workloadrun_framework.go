package convert

import (
	"cmp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/yamltree"
)

type frameworkSpec struct {
	Torch *struct {
		Script *yamltree.Node `json:"script"`
		Module *yamltree.Node `json:"module"`
		Args   *yamltree.Node `json:"args"`
	} `json:"torch"`
	MPI *struct {
		Binary         *yamltree.Node   `json:"binary"`
		Args           *yamltree.Node   `json:"args"`
		MPIArgs        []*yamltree.Node `json:"mpiArgs"`
		MPIRunPath     *yamltree.Node   `json:"mpirunPath"`
		Implementation *yamltree.Node   `json:"mpiImplementation"`
	} `json:"mpi"`
	Exec *struct {
		Command []*yamltree.Node `json:"command"`
		Args    *yamltree.Node   `json:"args"`
	} `json:"exec"`
}

func (c *converter) framework(out *check, at, source *yamltree.Node) {
	framework := read[frameworkSpec](c, source)
	switch torch, mpi, exec := framework.Torch, framework.MPI, framework.Exec; {
	case torch != nil && mpi == nil && exec == nil:
		out.Launcher, out.Command, out.Args = string(plan.LauncherTorch), []*yamltree.Node{cmp.Or(torch.Script, torch.Module)}, torch.Args
		if (torch.Script == nil) == (torch.Module == nil) {
			c.messages.Errorf(at.At("torch"), "set exactly one of script and module")
		} else if torch.Module != nil {
			out.LauncherArgs = []*yamltree.Node{text(torch.Module, "-m")}
		}
	case mpi != nil && torch == nil && exec == nil:
		out.Launcher, out.Command, out.Args = string(plan.LauncherMPI), []*yamltree.Node{mpi.Binary}, mpi.Args
		out.LauncherPath, out.LauncherArgs = mpi.MPIRunPath, mpi.MPIArgs
		c.mpi(out, at.At("mpi"), mpi.Implementation)
	case exec != nil && torch == nil && mpi == nil:
		out.Command, out.Args = exec.Command, exec.Args
	default:
		c.messages.Errorf(at, "framework needs exactly one of torch, mpi and exec")
	}
	out.Args = c.unexpanded(given(out.Args))
	for _, words := range [][]*yamltree.Node{out.Command, out.LauncherArgs} {
		for i, word := range words {
			words[i] = c.unexpanded(word)
		}
	}
}

func (c *converter) mpi(out *check, at, implementation *yamltree.Node) {
	if cmp.Or(textOf(implementation), "OpenMPI") != "OpenMPI" {
		c.messages.Errorf(implementation, "only OpenMPI can be launched; for another, use framework.exec and start it yourself")
	}
	placing := []string{"n", "np", "c", "N", "npernode", "H", "host", "hostfile", "machinefile"}
	for _, arg := range out.LauncherArgs {
		if word := textOf(arg); word == "plm_rsh_agent" || strings.HasPrefix(word, "-") && slices.Contains(placing, strings.TrimLeft(word, "-")) {
			c.messages.Errorf(arg, "the runner places the ranks, one for each GPU; remove %s and its value, and set gpusPerNode", word)
		}
	}
	if out.Tolerations == nil {
		out.Tolerations = tolerateAll(at)
	}
	c.messages.Noticef(at, "mpirun runs on the first node, without sshd or CRE's fixed limit of 1h, and every rank sees its container's environment")
}
