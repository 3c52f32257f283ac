package probe

import (
	"context"
	"errors"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial/seatrial/catalog/param"
	"github.com/seatrial/seatrial/internal/text"
)

func checkResources(ctx context.Context, c *cluster, s settings, progress io.Writer) []result {
	var resources []param.Resource
	for _, name := range s.namespaces {
		resources = append(resources, param.Resource{APIVersion: "v1", Kind: "Namespace", Name: name})
	}
	var items []item
	for _, resource := range append(resources, s.resources...) {
		items = append(items, item{name: resource.String(), look: c.judging(resource, metav1.ListOptions{}, presence)})
	}
	for _, a := range s.asserts {
		name, judge := "assert ", someMatch
		if a.Forbid {
			name, judge = "forbid ", noneMatch
		}
		if name += a.String(); a.Step != "" {
			name += " (" + a.Step + ")"
		}
		options := metav1.ListOptions{LabelSelector: labels.SelectorFromSet(a.Labels).String()}
		look := c.judging(a.Resource, options, func(objects []unstructured.Unstructured) state { return judge(a, objects) })
		items = append(items, item{name: name, look: look, timeout: a.Timeout.Duration()})
	}
	return poller{needsKinds: true, progress: progress}.run(ctx, items)
}

// judging makes a look of a judgement of objects. A kind that is not served is never healthy, since it may be misspelt.
func (c *cluster) judging(wanted param.Resource, options metav1.ListOptions, judge func([]unstructured.Unstructured) state) func(context.Context) (state, error) {
	return func(ctx context.Context) (state, error) {
		objects, err := c.find(ctx, wanted, options)
		switch {
		case errors.Is(err, errNotServed):
			return state{detail: err.Error() + "; correct its name, or install its CRD", unserved: true}, nil
		case err != nil:
			return state{}, err
		}
		return judge(objects), nil
	}
}

func presence(objects []unstructured.Unstructured) state {
	if len(objects) == 0 {
		return unhealthy("not found")
	}
	return healthOf(&objects[0])
}

func someMatch(a param.Assertion, objects []unstructured.Unstructured) state {
	var reasons []string
	for i := range objects {
		differs, err := a.Mismatch(objects[i].Object)
		if err != nil {
			differs = err.Error()
		}
		if differs == "" {
			return healthy("%s matches", nameOf(&objects[i]))
		}
		if a.Name == "" {
			differs = nameOf(&objects[i]) + ": " + differs
		}
		reasons = append(reasons, differs)
	}
	if len(reasons) == 0 {
		return unhealthy("not found")
	}
	return unhealthy("%s", text.Some(reasons, 3))
}

func noneMatch(a param.Assertion, objects []unstructured.Unstructured) state {
	var matching []string
	for i := range objects {
		differs, err := a.Mismatch(objects[i].Object)
		if err != nil {
			return unhealthy("cannot rule out %s: %v", nameOf(&objects[i]), err)
		}
		if differs == "" {
			matching = append(matching, nameOf(&objects[i]))
		}
	}
	if len(matching) > 0 {
		return unhealthy("matched by %s", text.Some(matching, shownNames))
	}
	return healthy("no match among %s", text.Count(len(objects), "object"))
}
