package doctor

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// What the chart creates; the class only with its value nightlyPriorityClass.
const (
	chartProbeAccount  = "seatrial-probe"
	chartPriorityClass = "seatrial-low"
)

// named looks for the accounts and priority classes that the recipe names, without which no pod is admitted.
func (p *Patient) named(ctx context.Context) []Diagnosis {
	if p.Recipe == nil {
		return nil
	}
	accounts := sets.New[string]()
	for _, step := range p.steps() {
		accounts.Insert(step.Workload.ServiceAccountName)
	}
	var diagnoses []Diagnosis
	for _, name := range sets.List(accounts.Delete("")) {
		remedy := "kubectl -n " + p.Cluster.Namespace + " create serviceaccount " + name + ", and give it the rights that the step needs"
		if name == chartProbeAccount {
			remedy = p.helmCommand()
		}
		_, err := p.metadata(ctx, serviceAccounts, p.Cluster.Namespace, name)
		diagnoses = append(diagnoses, existence("a step's account", name, remedy, err))
	}
	for _, name := range sets.List(p.priorityClasses()) {
		remedy := "kubectl create priorityclass " + name + " --value=NUMBER"
		if name == chartPriorityClass {
			remedy = p.helmCommand() + " --set nightlyPriorityClass=true"
		}
		_, err := p.metadata(ctx, priorityClasses, "", name)
		diagnoses = append(diagnoses, existence("priority class", name, remedy, err))
	}
	return diagnoses
}

func (p *Patient) priorityClasses() sets.Set[string] {
	classes := sets.New(p.Recipe.Runner.PriorityClassName)
	for _, step := range p.steps() {
		classes.Insert(step.Workload.PriorityClassName)
	}
	return classes.Delete("")
}

// configMaps finds the inputs that checks mount, such as Azure's topology file. Setup may make them, so then it cannot tell.
func (p *Patient) configMaps(ctx context.Context) []Diagnosis {
	const subject = "ConfigMap"
	var diagnoses []Diagnosis
	seen := map[string]bool{}
	for _, step := range p.steps() {
		for _, volume := range step.Workload.Volumes {
			source := volume.ConfigMap
			if source == nil || seen[source.Name] || source.Optional != nil && *source.Optional {
				continue
			}
			seen[source.Name] = true
			object, err := p.configMap(ctx, p.Cluster.Namespace, source.Name)
			diagnosis := ok(subject, source.Name+" exists")
			if err != nil {
				diagnosis = unknown(subject, err)
			} else if lack := lacks(object, source); lack != "" {
				diagnosis = gap(subject, fmt.Sprintf("%s, which %s mounts, %s", source.Name, step.Name, lack),
					fmt.Sprintf("kubectl -n %s create configmap %s --from-file=KEY=FILE", p.Cluster.Namespace, source.Name))
				if len(p.Recipe.Setup) > 0 {
					diagnosis.State, diagnosis.Remedy = Unknown, "unless setup creates it, "+diagnosis.Remedy
				}
			}
			diagnoses = append(diagnoses, diagnosis)
		}
	}
	return diagnoses
}

func lacks(object *corev1.ConfigMap, source *corev1.ConfigMapVolumeSource) string {
	if object == nil {
		return "does not exist"
	}
	for _, item := range source.Items {
		if _, isText := object.Data[item.Key]; !isText && object.BinaryData[item.Key] == nil {
			return "has no key " + item.Key
		}
	}
	return ""
}
