package doctor

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/version"
)

func TestChartRemedyServesACheckoutAndAnArchive(t *testing.T) {
	remedy := (&Patient{Cluster: &kube.Cluster{Namespace: "lab"}}).installChart()
	require.Contains(t, remedy, "seatrial-"+version.Version+".tgz")
	require.Regexp(t, `: helm upgrade --install seatrial charts/seatrial [-a-z ]+ --namespace lab$`, remedy)
}
