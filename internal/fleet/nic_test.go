package fleet_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
)

const fourRails = "rdma/rail0=1 rdma/rail1=1 rdma/rail2=1 rdma/rail3=1"

// traysOffering makes the trays of one rack, each with the NICs that are written as NAME=COUNT.
func traysOffering(t *testing.T, offers ...string) []fleet.Node {
	t.Helper()
	nodes := make([]fleet.Node, len(offers))
	for i, offer := range offers {
		nodes[i] = nodesOf(t, "nvl72-degraded")[0]
		nodes[i].Name, nodes[i].Allocatable = fmt.Sprint("n", i+1), corev1.ResourceList{fleet.GPUResource: resource.MustParse("4")}
		for item := range strings.FieldsSeq(offer) {
			name, count, _ := strings.Cut(item, "=")
			nodes[i].Allocatable[corev1.ResourceName(name)] = resource.MustParse(count)
		}
	}
	return nodes
}

func detecting() plan.Outline {
	o := outline()
	o.Checks[0].DetectNIC = &plan.NICWish{PerNode: 8}
	return o
}

func TestRailsAreDetected(t *testing.T) {
	for _, names := range []string{
		"rdma/rail0, rdma/rail1, rdma/rail2, rdma/rail3",
		"rdma/roce_rail1, rdma/roce_rail2",
		"nvidia.com/resibp0s0, nvidia.com/resibp1s0, nvidia.com/resibp2s0, nvidia.com/resibp3s0",
		"nvidia.com/resibP16p3s0, nvidia.com/resibP18p3s0, nvidia.com/resibP2p3s0, nvidia.com/resibp3s0",
		"rdma/rdma_shared_device_a, rdma/rdma_shared_device_b, rdma/rdma_shared_device_c, rdma/rdma_shared_device_d",
		"openshift.io/ib0, openshift.io/ib1, openshift.io/ib2, openshift.io/ib3",
	} {
		offer := strings.ReplaceAll(names, ",", "=8") + "=8"
		require.Equal(t, "1 each of "+names, take(t, traysOffering(t, offer, offer), detecting()).NICs["c"].String())
	}
	for offer, want := range map[string]string{
		fourRails + " rdma/storage=63": "1 each of rdma/rail0, rdma/rail1, rdma/rail2, rdma/rail3",
		"rdma/cx7=8 rdma/cx8=8":        "none",
		"rdma/ib=4":                    "4 of rdma/ib",
		"rdma/ib0=1 rdma/ib1=1 rdma/ib2=1 rdma/ib3=1 rdma/storage=63": "none",
	} {
		require.Equal(t, want, take(t, traysOffering(t, offer, offer), detecting()).NICs["c"].String(), offer)
	}
}

func TestOnlyTheOddTrayLacksANIC(t *testing.T) {
	for name, test := range map[string]struct {
		offers, want []string
	}{
		"healthy":           {[]string{fourRails, fourRails}, nil},
		"four by design":    {[]string{"rdma/ib=4", "rdma/ib=4"}, nil},
		"three of four":     {[]string{"rdma/ib=4", "rdma/ib=3", "rdma/ib=4"}, []string{"n2 rdma/ib"}},
		"one has more":      {[]string{"rdma/ib=4", "rdma/ib=8", "rdma/ib=4"}, nil},
		"a rail at 0":       {[]string{fourRails + " rdma/rail2=0", fourRails, fourRails}, []string{"n1 rdma/rail2"}},
		"a rail is absent":  {[]string{fourRails, strings.TrimPrefix(fourRails, "rdma/rail0=1")}, []string{"n2 rdma/rail0"}},
		"alone, at 0":       {[]string{fourRails + " rdma/rail2=0"}, []string{"n1 rdma/rail2"}},
		"every tray's rail": {[]string{fourRails + " rdma/rail2=0", fourRails + " rdma/rail2=0"}, nil},
	} {
		nodes := traysOffering(t, test.offers...)
		nic := take(t, nodes, detecting()).NICs["c"]
		var found []string
		for i := range nodes {
			for _, c := range nic.Lacking(&nodes[i]) {
				require.Equal(t, cause.New(cause.NICMissing, "%s", c.Detail).On(c.Node).At(cause.Part{Kind: cause.NIC, ID: c.Part.ID}), c)
				found = append(found, c.Node+" "+c.Part.ID)
			}
		}
		require.Equal(t, test.want, found, name)
		require.Equal(t, name == "every tray's rail", fleet.NoNIC(&plan.Step{}, nic).Blames(cause.Setup), name)
	}
}

func TestAPodMayGetItsNICsAnotherWay(t *testing.T) {
	devices := corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/dev/infiniband"}}
	limited := func(name corev1.ResourceName) plan.Workload {
		return plan.Workload{Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{name: resource.MustParse("1")}}}
	}
	for _, w := range []plan.Workload{
		limited("example.com/fabric"),
		{HostNetwork: true, SecurityContext: &corev1.SecurityContext{Privileged: ptr.To(true)}},
		{HostNetwork: true, Volumes: []corev1.Volume{{VolumeSource: devices}}},
		{Claims: []plan.Claim{{Name: "nic"}}},
		{Annotations: map[string]string{plan.NetworksAnnotation: "rail0"}},
	} {
		require.Empty(t, fleet.NoNIC(&plan.Step{Workload: w}, fleet.NIC{}), "%+v", w)
	}
	for _, w := range []plan.Workload{{}, limited(fleet.GPUResource), {HostNetwork: true}, {Claims: []plan.Claim{{Name: "gpu"}}}} {
		require.True(t, fleet.NoNIC(&plan.Step{Workload: w}, fleet.NIC{}).Has(cause.NICUnavailable), "%+v", w)
	}
}

func TestANICOfFormat1Decodes(t *testing.T) {
	var survey fleet.Survey
	require.NoError(t, json.Unmarshal([]byte(`{"nics": {"c": {"resource": "rdma/ib", "perNode": 8}}}`), &survey))
	require.Equal(t, "8 of rdma/ib", survey.NICs["c"].String())
}
