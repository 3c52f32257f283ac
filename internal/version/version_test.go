package version

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
)

func TestChartHasTheVersionOfTheRelease(t *testing.T) {
	data, err := os.ReadFile("../../charts/seatrial/Chart.yaml")
	require.NoError(t, err)
	var chart struct {
		Version    string `yaml:"version"`
		AppVersion string `yaml:"appVersion"`
	}
	require.NoError(t, yaml.Unmarshal(data, &chart))
	require.Equal(t, Version, chart.Version, "version")
	require.Equal(t, Version, chart.AppVersion, "appVersion")
}
