package convert

import (
	"cmp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/doc"
	"github.com/seatrial/seatrial/internal/plan"
)

type frameworkSpec struct {
	Torch *struct {
		Script *doc.Node `json:"script"`
		Module *doc.Node `json:"module"`
		Args   *doc.Node `json:"args"`
	} `json:"torch"`
	MPI *struct {
		Binary         *doc.Node   `json:"binary"`
		Args           *doc.Node   `json:"args"`
		MPIArgs        []*doc.Node `json:"mpiArgs"`
		MPIRunPath     *doc.Node   `json:"mpirunPath"`
		Implementation *doc.Node   `json:"mpiImplementation"`
	} `json:"mpi"`
	Exec *struct {
		Command []*doc.Node `json:"command"`
		Args    *doc.Node   `json:"args"`
	} `json:"exec"`
}

func (c *converter) framework(out *check, at, source *doc.Node) {
	framework := read[frameworkSpec](c, source)
	switch torch, mpi, exec := framework.Torch, framework.MPI, framework.Exec; {
	case torch != nil && mpi == nil && exec == nil:
		out.Launcher, out.Command, out.Args = string(plan.LauncherTorch), []*doc.Node{cmp.Or(torch.Script, torch.Module)}, torch.Args
		if (torch.Script == nil) == (torch.Module == nil) {
			c.report.Errorf(at.At("torch"), "set exactly one of script and module")
		} else if torch.Module != nil {
			out.LauncherArgs = []*doc.Node{text(torch.Module, "-m")}
		}
	case mpi != nil && torch == nil && exec == nil:
		out.Launcher, out.Command, out.Args = string(plan.LauncherMPI), []*doc.Node{mpi.Binary}, mpi.Args
		out.LauncherPath, out.LauncherArgs = mpi.MPIRunPath, mpi.MPIArgs
		c.mpi(out, at.At("mpi"), mpi.Implementation)
	case exec != nil && torch == nil && mpi == nil:
		out.Command, out.Args = exec.Command, exec.Args
	default:
		c.report.Errorf(at, "framework needs exactly one of torch, mpi and exec")
	}
	out.Args = c.unexpanded(given(out.Args))
	for _, words := range [][]*doc.Node{out.Command, out.LauncherArgs} {
		for i, word := range words {
			words[i] = c.unexpanded(word)
		}
	}
}

func (c *converter) mpi(out *check, at, implementation *doc.Node) {
	if cmp.Or(textOf(implementation), "OpenMPI") != "OpenMPI" {
		c.report.Errorf(implementation, "only OpenMPI can be launched; for another, use framework.exec and start it yourself")
	}
	placing := []string{"n", "np", "c", "N", "npernode", "H", "host", "hostfile", "machinefile"}
	for _, arg := range out.LauncherArgs {
		if word := textOf(arg); word == "plm_rsh_agent" || strings.HasPrefix(word, "-") && slices.Contains(placing, strings.TrimLeft(word, "-")) {
			c.report.Errorf(arg, "the runner places the ranks, one for each GPU; remove %s and its value, and set gpusPerNode", word)
		}
	}
	if out.Tolerations == nil {
		out.Tolerations = tolerateAll(at)
	}
	c.report.Noticef(at, "mpirun runs on the first node, without sshd or CRE's fixed limit of 1h, and every rank sees its container's environment")
}
