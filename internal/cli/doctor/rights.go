package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/kube/kueue"
	"github.com/seatrial/seatrial/internal/text"
	"github.com/seatrial/seatrial/internal/version"
)

// right is what the runner's account may do to one resource.
type right struct {
	group, resource, verbs string
	clusterWide            bool
	// value names the chart's value that grants it, if it is not always granted.
	value string
}

// otherLeases is granted by default, and a run goes on without it.
var otherLeases = right{group: "coordination.k8s.io", resource: "leases", verbs: "list watch", clusterWide: true, value: "not shareRacks"}

// chartRights is kept equal to the chart's rules by a test.
var chartRights = []right{
	{group: "argoproj.io", resource: "workflowtaskresults", verbs: "create patch"},
	{group: "argoproj.io", resource: "workflows", verbs: "get list patch"},
	{resource: "configmaps", verbs: "get list create update delete"},
	{group: "batch", resource: "jobs", verbs: "get list create delete"},
	{resource: "pods", verbs: "get list watch patch delete deletecollection"},
	{resource: "pods/log", verbs: "get"},
	{resource: "services", verbs: "create delete"},
	{resource: "secrets", verbs: "create delete"},
	{group: "resource.nvidia.com", resource: "computedomains", verbs: "create delete"},
	{group: "resource.k8s.io", resource: "resourceclaimtemplates", verbs: "create"},
	{group: "coordination.k8s.io", resource: "leases", verbs: "get list watch create update delete"},
	{resource: "limitranges", verbs: "list"},
	{resource: "resourcequotas", verbs: "list"},
	{resource: "events", verbs: "list watch create"},
	{group: kueue.API.Group, resource: "workloads", verbs: "list delete"},
	{group: kueue.API.Group, resource: "localqueues", verbs: "get"},
	{group: kueue.API.Group, resource: "resourceflavors", verbs: "list", clusterWide: true},
	{resource: "nodes", verbs: "get list", clusterWide: true},
	{resource: "pods", verbs: "list", clusterWide: true, value: "idleOnly"},
	{resource: "nodes", verbs: "patch", clusterWide: true, value: "labelNodes"},
	{resource: "nodes", verbs: "patch", clusterWide: true, value: "quarantine"},
	{resource: "nodes/status", verbs: "patch", clusterWide: true, value: "quarantine"},
	{resource: "events", verbs: "create", clusterWide: true, value: "quarantine"},
	otherLeases,
}

func (p *Patient) accountName() string {
	if p.Recipe == nil {
		return compile.DefaultServiceAccount
	}
	return p.Recipe.Runner.ServiceAccountName
}

// chartValues lists the chart's values that the recipe needs to be true.
func (p *Patient) chartValues() []string {
	var values []string
	if p.Recipe != nil && p.Recipe.Outline.Target.MindsOccupants() {
		values = append(values, "idleOnly")
	}
	if p.Recipe != nil && p.Recipe.Outline.Results.LabelNodes {
		values = append(values, "labelNodes")
	}
	if p.Recipe != nil && p.Recipe.Outline.Results.Quarantine {
		values = append(values, "quarantine")
	}
	return values
}

// ChartValues lists all the chart's values that must be true for the doctor to find no gap.
func ChartValues(recipe *compile.Result) []string {
	patient := &Patient{Recipe: recipe}
	values := patient.chartValues()
	if patient.priorityClasses().Has(chartPriorityClass) {
		values = append(values, "nightlyPriorityClass")
	}
	return values
}

func (p *Patient) installChart() string {
	if name := p.accountName(); name != compile.DefaultServiceAccount {
		return "create the account " + name + " and bind the chart's roles to it, or remove runner.serviceAccountName"
	}
	return p.helmCommand()
}

// helmCommand ends with the command, to be copied or added to.
func (p *Patient) helmCommand() string {
	return WhereHelmRuns() + ": " + HelmCommand(p.Cluster.Namespace, p.chartValues())
}

// WhereHelmRuns says how HelmCommand finds the chart.
func WhereHelmRuns() string {
	return "in a checkout, or with seatrial-" + version.Version + ".tgz as the chart"
}

// HelmCommand installs the chart with some values set to true, and keeps those that other recipes rely on.
func HelmCommand(namespace string, values []string) string {
	command := "helm upgrade --install seatrial charts/seatrial --reuse-values --create-namespace --namespace " + namespace
	for _, value := range values {
		command += " --set " + value + "=true"
	}
	return command
}

func (p *Patient) account(ctx context.Context) Diagnosis {
	name := p.accountName()
	_, err := p.metadata(ctx, serviceAccounts, p.Cluster.Namespace, name)
	return existence("service account", p.Cluster.Namespace+"/"+name, p.installChart(), err)
}

func (p *Patient) rights(ctx context.Context) Diagnosis {
	const subject = "rights"
	var denied []string
	for _, r := range chartRights {
		if r.value != "" && !slices.Contains(p.chartValues(), r.value) {
			continue
		}
		var verbs []string
		for verb := range strings.FieldsSeq(r.verbs) {
			allowed, err := p.may(ctx, r, verb)
			if err != nil {
				return unknown(subject, err)
			}
			if !allowed {
				verbs = append(verbs, verb)
			}
		}
		if len(verbs) > 0 {
			denied = append(denied, r.describe(verbs))
		}
	}
	if len(denied) > 0 {
		return gap(subject, p.accountName()+" may not "+text.Some(denied, 4), p.installChart())
	}
	return ok(subject, p.accountName()+" has those that a run needs")
}

// otherNamespaces asks only for list: without watch, a run polls.
func (p *Patient) otherNamespaces(ctx context.Context) Diagnosis {
	const subject = "other namespaces"
	allowed, err := p.may(ctx, otherLeases, "list")
	switch {
	case err != nil:
		return unknown(subject, err)
	case allowed:
		return ok(subject, "a run waits for a rack that a run of another namespace holds")
	}
	remedy := p.installChart()
	if p.accountName() == compile.DefaultServiceAccount {
		remedy += " --set shareRacks=false"
	}
	return warning(subject, p.accountName()+" may not "+otherLeases.describe([]string{"list"})+", so runs of two namespaces can load one rack at once", remedy)
}

func (r right) describe(verbs []string) string {
	text := strings.Join(verbs, "/") + " " + r.resource
	if r.clusterWide {
		text += " across the cluster"
	}
	return text
}

// may asks the API server, so that the answer holds however the right was granted.
func (p *Patient) may(ctx context.Context, r right, verb string) (bool, error) {
	return p.accountMay(ctx, p.accountName(), r, verb, "")
}

func (p *Patient) accountMay(ctx context.Context, account string, r right, verb, object string) (bool, error) {
	namespace := p.Cluster.Namespace
	attributes := &authorizationv1.ResourceAttributes{Group: r.group, Verb: verb, Name: object}
	attributes.Resource, attributes.Subresource, _ = strings.Cut(r.resource, "/")
	if !r.clusterWide {
		attributes.Namespace = namespace
	}
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               fmt.Sprintf("system:serviceaccount:%s:%s", namespace, account),
		Groups:             []string{"system:serviceaccounts", "system:serviceaccounts:" + namespace, "system:authenticated"},
		ResourceAttributes: attributes,
	}}
	answer, err := kube.Call(ctx, func(ctx context.Context) (*authorizationv1.SubjectAccessReview, error) {
		return p.Cluster.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	})
	return err == nil && answer.Status.Allowed, err
}
