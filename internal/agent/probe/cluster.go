package probe

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/seatrial/seatrial/catalog/param"
	"github.com/seatrial/seatrial/internal/kube"
)

const (
	pageSize = 250
	// callsPerSecond is modest, because a check may poll for many minutes.
	callsPerSecond = 20
)

var errNotServed = errors.New("the cluster does not serve this kind")

// cluster reads objects of any kind.
type cluster struct {
	api *kube.Cluster
	// answered is set once the server has answered anything.
	answered atomic.Bool
	kinds    sync.Map // schema.GroupVersionKind to metav1.APIResource
}

func connect(config *rest.Config) (*cluster, error) {
	config.QPS, config.Burst, config.UserAgent = callsPerSecond, callsPerSecond, "seatrial-probe"
	api, err := kube.Connect(config, "")
	return &cluster{api: api}, err
}

// ask outlasts a short outage. One that lasts to the budget's end stays a transport error.
func ask[T any](ctx context.Context, c *cluster, call func(context.Context) (T, error)) (T, error) {
	value, err := kube.Call(ctx, call)
	return value, c.explain(ctx, err)
}

// explain takes the outcome of every call, so that it can tell a silent server from a budget that ran out.
func (c *cluster) explain(ctx context.Context, err error) error {
	switch {
	case err == nil || apierrors.IsNotFound(err):
		c.answered.Store(true)
	case cutShort(ctx, err) && !c.answered.Load():
		return errors.New("no answer from the API server within the budget")
	case apierrors.ReasonForError(err) == metav1.StatusReasonForbidden:
		return fmt.Errorf("forbidden; grant it with the chart's value probe.extraRules: %w", err)
	}
	return err
}

// resolve asks about one group's version. A RESTMapper asks about all, and takes one that is down for one that is not served.
func (c *cluster) resolve(ctx context.Context, kind schema.GroupVersionKind) (metav1.APIResource, error) {
	if known, ok := c.kinds.Load(kind); ok {
		return known.(metav1.APIResource), nil
	}
	served, err := ask(ctx, c, func(ctx context.Context) (*metav1.APIResourceList, error) {
		return c.api.Resources(ctx, kind.GroupVersion().String())
	})
	if apierrors.IsNotFound(err) {
		served = &metav1.APIResourceList{}
	} else if err != nil {
		return metav1.APIResource{}, err
	}
	for _, resource := range served.APIResources {
		if resource.Kind == kind.Kind && !strings.Contains(resource.Name, "/") {
			c.kinds.Store(kind, resource)
			return resource, nil
		}
	}
	return metav1.APIResource{}, fmt.Errorf("%w in %s", errNotServed, kind.GroupVersion())
}

// find returns the named object if it exists, or without a name all that the options select.
func (c *cluster) find(ctx context.Context, wanted param.Resource, options metav1.ListOptions) ([]unstructured.Unstructured, error) {
	kind := schema.FromAPIVersionAndKind(wanted.APIVersion, wanted.Kind)
	resource, err := c.resolve(ctx, kind)
	switch {
	case err != nil:
		return nil, err
	case !resource.Namespaced:
		wanted.Namespace = ""
	case wanted.Namespace == "" && wanted.Name != "":
		return nil, fmt.Errorf("a %s is in a namespace; name it in the recipe", wanted.Kind)
	}
	client := c.api.Dynamic.Resource(kind.GroupVersion().WithResource(resource.Name)).Namespace(wanted.Namespace)
	if wanted.Name == "" {
		var objects []unstructured.Unstructured
		err := c.explain(ctx, kube.Each(ctx, options, pageSize, client.List, func(object *unstructured.Unstructured) error {
			objects = append(objects, *object)
			return nil
		}))
		if apierrors.IsNotFound(err) {
			err = errNotServed
		}
		return objects, err
	}
	object, err := ask(ctx, c, func(ctx context.Context) (*unstructured.Unstructured, error) {
		return client.Get(ctx, wanted.Name, metav1.GetOptions{})
	})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return []unstructured.Unstructured{*object}, nil
}
