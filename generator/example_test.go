package generator_test

import (
	"fmt"
	"log"
	"time"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/generator"
)

// One recipe serves several clusters, because options beat what it says. The manifest is ready for `kubectl apply`,
// and every deadline in it is computed from the recipe's timeouts.
func ExampleGenerate() {
	recipe := generator.File{Name: "racks.yaml", Data: []byte(`apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: racks, namespace: seatrial}
spec:
  gpu: gb300
  checks:
    - use: gpu-inventory
    - {use: nccl-all-reduce, needs: [gpu-inventory], timeout: 15m}
`)}
	result, err := generator.Generate(generator.Options{Namespace: "hall-b"}, recipe)
	if err != nil {
		log.Fatal(err)
	}
	for _, notice := range result.Notices {
		fmt.Println(notice)
	}

	var manifest wfv1.WorkflowTemplate
	if err := yaml.Unmarshal(result.Files[0].Data, &manifest); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %s %s in %s\n", result.Files[0].Name, manifest.Kind, manifest.Name, manifest.Namespace)
	for _, step := range manifest.Spec.Templates {
		if step.ActiveDeadlineSeconds != nil {
			fmt.Println(step.Name, "has a deadline of", time.Duration(step.ActiveDeadlineSeconds.IntVal)*time.Second)
		}
	}
	// Output:
	// racks.yaml:5:3: spec: no platform is set, so onprem is assumed; set spec.platform or pass --platform
	// racks.yaml: WorkflowTemplate racks in hall-b
	// discover has a deadline of 5m30s
	// check-gpu-inventory has a deadline of 38m30s
	// check-nccl-all-reduce has a deadline of 1h15m0s
	// capture has a deadline of 8m30s
	// verdict has a deadline of 8m30s
}

// A bad recipe gives no files, and one error that lists every mistake with its position.
func ExampleGenerate_mistakes() {
	_, err := generator.Generate(generator.Options{}, generator.File{Name: "racks.yaml", Data: []byte(`apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: racks}
spec:
  gpu: gb300
  checks:
    - use: nccl-allreduce
    - {use: dcgm-diag, with: {level: 5}}
`)})
	fmt.Println(err)
	// Output:
	// racks.yaml:7:12: checks[0].use: unknown check "nccl-allreduce"; did you mean "nccl-all-reduce"? (`seatrial catalog` lists them)
	// racks.yaml:8:38: checks[1].with.level: expected a whole number from 1 to 4, found "5"
}
