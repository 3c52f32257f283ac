package report_test

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results/bundle"
	"github.com/seatrial/seatrial/internal/results/tarfile"
	"github.com/seatrial/seatrial/internal/test/sample"
)

func TestAReportLeadsWithTheTrayAndEndsWithWhatPassed(t *testing.T) {
	r := report.Of(sample.BadLink(3, 18, 0).Run)
	assert.Equal(t, `FAILED  nvl72-nightly-1: 1 bad tray; 54 of 54 trays tested

r003-tray02   rack r003, slot 2, rack serial 1821000000003
  GPU 2 (module 4, serial 1650000150), NVLink 11, in nccl-all-reduce: 3 link recoveries; Xid 149
  17 other trays lost traffic because of it
  Do: inspect the link, then reset the GPU (nvlink-errors)
  Then: `+submit+` -p checks=nccl-all-reduce -p racks=r003 -p include-cordoned=true
`, r.Opening())
	assert.Regexp(t, `(?s)\nPassed\n.*r002 +18 +835 GB/s\n$`, r.Text())
}

func TestEachTrayGetsItsOwnOrdersAndCommand(t *testing.T) {
	run := sample.Green(1, 3, 1)
	sample.Witness(run)
	gpus := run.Trays()["r001-tray01"].GPUs
	reset := cause.New(cause.GPUNeedsReset, "it asks for a reset").At(gpus[0].Part())
	sample.NodeGang(run, 1, 1).Judge(
		cause.New(cause.Crashed, "it died"), reset,
		cause.New(cause.GPUFault, "Xid 48").At(cause.Part{Kind: cause.GPU, Address: "0000:06:00"}),
		cause.New(cause.GPUDamaged, "Xid 64").At(gpus[1].Part()),
	)
	reboot := cause.New(cause.GPUFault, "Xid 79")
	reboot.Action = cause.Reboot
	sample.NodeGang(run, 1, 3).Judge(reboot)

	leads, _ := report.Of(run).Leads()
	require.Len(t, leads, 2)
	assert.Equal(t, []string{
		"nvbandwidth: it died",
		"GPU 0 (module 2, serial 1650000000), in nvbandwidth: it asks for a reset; Xid 48",
		"GPU 1 (module 1, serial 1650000001), in nvbandwidth: Xid 64",
		"Do: " + cause.GPUDamaged.Row().Remedy + " (gpu-damaged: GPU 1)",
		"Do: " + cause.GPUFault.Row().Remedy + " (gpu-fault, gpu-needs-reset: GPU 0)",
		"Then: " + submit + " -p checks=nvbandwidth -p nodes=r001-tray01 -p include-cordoned=true",
	}, leads[0].Lines())
	assert.Equal(t, []string{"reboot the node (gpu-fault)"}, leads[1].Do, "a cause's own action")
	assert.Equal(t, []string{submit + " -p checks=nvbandwidth -p nodes=r001-tray03 -p include-cordoned=true"}, leads[1].Then)
}

func TestASwitchFaultLeadsWithItsRackAndNamesNoTray(t *testing.T) {
	run := sample.Green(2, 18, 1)
	sample.Witness(run)
	gang := sample.RackGang(run, 2)
	for _, node := range gang.Nodes[:3] {
		gang.Judge(append(gang.Causes, cause.New(cause.NVLinkFarEnd, "Xid 149").On(node))...)
	}
	r := report.Of(run)
	assert.Regexp(t, `^FAILED  nvl72-nightly-1: 1 switch fault; 36 of 36 trays tested

rack r002   rack serial 1821000000002; no tray is blamed
  NVLink switch, in nccl-all-reduce, rack r002 \(18 nodes\): .*
  3 trays lost traffic because of it
  Do: inspect the switch .*\(switch-fault\)
  Then: .* -p checks=nccl-all-reduce -p racks=r002
$`, r.Opening())
}

func dossierFiles(t *testing.T, saved *bundle.Bundle, node string) map[string]string {
	t.Helper()
	dossier, found := report.Of(saved.Run).Dossier(node, saved.Logs)
	require.True(t, found)
	var archive bytes.Buffer
	require.NoError(t, dossier.Write(&archive))
	_, err := bundle.Read(bytes.NewReader(archive.Bytes()))
	assert.ErrorIs(t, err, bundle.ErrOneNode)
	unzipped, err := gzip.NewReader(&archive)
	require.NoError(t, err)
	entries, err := tarfile.Read(unzipped)
	require.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		files[entry.Name] = string(entry.Content)
	}
	return files
}

func TestADossierHoldsOneTrayAlone(t *testing.T) {
	const node = "r003-tray02"
	saved := sample.BadLink(3, 4, 0)
	trays := saved.Run.Trays()
	mate := trays["r003-tray03"].GPUs[0]
	saved.Logs[1].Text = []byte("Rank 0 on r003-tray02\nRank 4 on r003-tray03.site.example: " + mate.UUID + ", serial " + mate.Serial + ".\n")
	sample.RackGang(saved.Run, 3).Causes[0].Detail += " towards r003-tray04"
	files := dossierFiles(t, saved, node)

	for _, phrase := range []string{
		"slot 2", "NVLink 11", "2026-03-01 02:09:00 UTC to 2026-03-01 04:09:00 UTC: nccl-all-reduce, attempt 1, on 4 trays: failed\n", "1 of 2 attempts",
		trays[node].GPUs[2].UUID, "driver 580.82.07", "VBIOS 97.10", "firmware 40.46", "lifetime", "inspect the link", "nvidia-bug-report.sh",
	} {
		assert.Contains(t, files["summary.txt"], phrase)
	}
	const heading = "==> nccl-all-reduce, attempt 1 <==\n"
	assert.Equal(t, heading+"NVRM: Xid (PCI:0002:06:00): 149, NETIR Fatal\n", files["kernel.log"])
	assert.Equal(t, heading+node+" recoveries 0\n", files["before.txt"])
	assert.Equal(t, heading+node+" recoveries 3\n", files["after.txt"])
	assert.True(t, strings.HasPrefix(files["tray.json"], "{\n  \"format\": 1,"))
	assert.Contains(t, files["logs/00001.nccl-all-reduce.1.r003-tray02.log"], "Rank 0 on r003-tray02\nRank 4 on [another node]")
	for name, content := range files {
		assert.NotContains(t, content, ": 145,", name)
		for other, tray := range trays {
			if other != node {
				assert.NotRegexp(t, other+"|"+tray.GPUs[0].UUID+"|"+tray.GPUs[0].Serial, name+content)
			}
		}
	}

	victim := dossierFiles(t, saved, "r003-tray01")
	assert.Regexp(t, "(?s)does not hold this tray to be at fault.*as the victim", victim["summary.txt"])
	assert.NotContains(t, victim["summary.txt"]+victim["tray.json"], "Xid 149")
}

func TestATraysReportHasItsPartsAndWitnessLog(t *testing.T) {
	saved := sample.BadLink(3, 4, 0)
	text, _ := report.Of(saved.Run).NodeText("r003-tray02", saved.Logs)
	assert.Regexp(t, "(?s)slot 2.*Do: inspect.*GPU 3: NVIDIA GB300, module 3.*NIC mlx5_0.*\nbefore: .*\nkernel: .*149", text)
}
