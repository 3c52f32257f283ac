package compile

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/catalog/loader"
)

// Whatever name a release takes, a site that had it first gets what it would under any other name.
func TestASitesEntryReplacesABuiltInOne(t *testing.T) {
	const entry = `{name: %s, parameters: {size: {type: integer, default: 3}}, settings: {scope: rack, image: busybox, command: [run, "${size}"]}}`
	const fragment = `{name: ours, when: {check: %s}, settings: {env: {OURS: "${size}"}}}`
	builtIn, err := loader.BuiltIn()
	require.NoError(t, err)
	inline := func(name string) *Result {
		return mustCompile(t, fmt.Sprintf("gpu: gb300, catalog: ["+entry+"], fragments: ["+fragment+"], checks: [{use: %s, with: {size: 5}}]", name, name, name))
	}
	want := inline("unheard-of").Checks[0]
	require.Equal(t, "5", want.Workload.Env["OURS"])
	own := func(name string) *Result {
		return mustCompile(t, "gpu: gb300, checks: [{name: "+name+", scope: rack, "+own+"}]")
	}
	for _, name := range builtIn.Names() {
		site := Source{"site.yaml", fmt.Appendf(nil, "{checks: ["+entry+"], fragments: ["+fragment+"]}", name, name)}
		filed, err := Sources([]Source{source("gpu: gb300, checks: [{use: " + name + ", with: {size: 5}}]")}, Options{Catalog: []Source{site}})
		require.NoError(t, err)
		for _, result := range []*Result{inline(name), filed[0]} {
			got := result.Checks[0]
			got.Name, got.Use = want.Name, want.Use
			require.Equal(t, want, got, name)
			require.Contains(t, fmt.Sprint(result.Notices), "in place of the built-in one")
		}
		require.Equal(t, own("unheard-of").Checks[0].Workload, own(name).Checks[0].Workload, name)

		library, err := Library([]Source{site})
		require.NoError(t, err)
		require.ElementsMatch(t, builtIn.Names(), library.Names())
		_, err = Library([]Source{site, site})
		require.ErrorContains(t, err, "a check needs a name of its own")
	}
}

func TestDiskRefusesWhatIsNoFolderOnADisk(t *testing.T) {
	for volume, want := range map[string]string{
		"hostPath: {path: /dev/example0n1}":               "never to a device",
		"hostPath: {path: //dev/./}":                      "never to a device",
		"hostPath: {path: /mnt/raw, type: BlockDevice}":   "never to a device",
		"emptyDir: {medium: Memory}":                      "would measure memory",
		"hostPath: {path: /devices/a:b$c}":                "",
		"persistentVolumeClaim: {claimName: local-flash}": "",
	} {
		_, err := Sources([]Source{source(fmt.Sprintf("gpu: gb300, checks: [{use: disk, volumes: [{name: scratch, %s}]}]", volume))}, Options{})
		if want == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, want, volume)
		}
	}
}
