package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/kube"
)

func get[T any](ctx context.Context, p *Patient, path string) (*T, error) {
	body, err := kube.Call(ctx, func(ctx context.Context) ([]byte, error) {
		result := p.Cluster.Core.RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").Do(ctx)
		body, _ := result.Raw() // Error holds the server's own words
		return body, result.Error()
	})
	if err != nil {
		return nil, err
	}
	object := new(T)
	if err := json.Unmarshal(body, object); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return object, nil
}

// serves reports whether the API server knows a resource.
func (p *Patient) serves(ctx context.Context, groupVersion, resource string) (bool, error) {
	list, err := get[metav1.APIResourceList](ctx, p, "/apis/"+groupVersion)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource }), nil
}

// configMap returns nil for one that does not exist.
func (p *Patient) configMap(ctx context.Context, namespace, name string) (*corev1.ConfigMap, error) {
	object, err := get[corev1.ConfigMap](ctx, p, "/api/v1/namespaces/"+namespace+"/configmaps/"+name)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// inNamespace is the API path of a core object of the run's namespace.
func (p *Patient) inNamespace(resource, name string) string {
	return "/api/v1/namespaces/" + p.Cluster.Namespace + "/" + resource + "/" + name
}

// exists looks for the object at an API path. name is what the finding calls it.
func (p *Patient) exists(ctx context.Context, subject, path, name, remedy string) Finding {
	switch _, err := get[metav1.PartialObjectMetadata](ctx, p, path); {
	case apierrors.IsNotFound(err):
		return gap(subject, name+" does not exist", remedy)
	case err != nil:
		return unknown(subject, err)
	}
	return ok(subject, name+" exists")
}
