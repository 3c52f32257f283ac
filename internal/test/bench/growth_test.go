package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/generator"
)

// BenchmarkTenTimesTheChecks holds a hundred checks to ten times the cost of ten.
// It also calls the library, where a process's start cannot hide a cost that grows faster.
func BenchmarkTenTimesTheChecks(b *testing.B) {
	b.Run("process", func(b *testing.B) {
		seatrial := buildCLI(b)
		requireLinear(b, func(recipe []byte) func() string {
			path := filepath.Join(b.TempDir(), "recipe.yaml")
			require.NoError(b, os.WriteFile(path, recipe, 0o644))
			return func() string { return output(b, seatrial, "generate", path) }
		})
	})
	b.Run("library", func(b *testing.B) {
		requireLinear(b, func(recipe []byte) func() string {
			return func() string {
				result, err := generator.Generate(generator.Options{}, generator.File{Name: "recipe.yaml", Data: recipe})
				require.NoError(b, err)
				return string(result.Files[0].Data)
			}
		})
	})
}

// requireLinear takes a function that readies a recipe, and returns the call to be timed.
func requireLinear(b *testing.B, prepare func(recipe []byte) func() string) {
	b.Helper()
	sized := func(checks int) contender {
		generate := prepare(recipeOf(checks))
		require.Equal(b, checks, strings.Count(generate(), "args: [check]"))
		return contender{fmt.Sprint(checks, "-checks"), func() { generate() }}
	}
	requireRatio(b, 10, sized(100), sized(10))
}

// tenChecks are catalog checks of every scope, with needs, parameters and an expectation. # stands for the copy's number.
const tenChecks = `
    - {name: racks-#, use: rack-inventory}
    - {name: gpus-#, use: gpu-inventory}
    - {name: dcgm-#, use: dcgm-diag, needs: [gpus-#], with: {level: 2}}
    - {name: dcgm-long-#, use: dcgm-diag, needs: [dcgm-#], with: {level: 3}}
    - {name: nvswitch-#, use: nccl-loopback-nvswitch, needs: [gpus-#]}
    - {name: loopback-#, use: nccl-loopback, needs: [gpus-#], timeout: 20m}
    - {name: all-reduce-#, use: nccl-all-reduce, needs: [nvswitch-#], expect: [busBandwidthGBps >= 80#]}
    - {name: alltoall-#, use: nccl-alltoall, needs: [nvswitch-#], with: {cycles: 2}}
    - {name: over-nics-#, use: nccl-all-reduce, needs: [loopback-#], mnnvl: false}
    - {name: cross-rack-#, use: nccl-all-reduce, scope: fleet}`

func recipeOf(checks int) []byte {
	recipe := []byte("apiVersion: seatrial.dev/v1\nkind: Recipe\nmetadata: {name: growth}\nspec:\n  platform: onprem\n  gpu: gb300\n  checks:")
	for i := range checks / 10 {
		recipe = append(recipe, strings.ReplaceAll(tenChecks, "#", fmt.Sprint(i))...)
	}
	return recipe
}
