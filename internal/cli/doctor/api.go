package doctor

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/seatrial/seatrial/internal/kube"
)

var (
	serviceAccounts = corev1.SchemeGroupVersion.WithResource("serviceaccounts")
	priorityClasses = schema.GroupVersionResource{Group: "scheduling.k8s.io", Version: "v1", Resource: "priorityclasses"}
	deviceClasses   = schema.GroupVersionResource{Group: "resource.k8s.io", Version: "v1", Resource: "deviceclasses"}
	workflows       = schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1", Resource: "workflows"}
)

// metadata reads an object of any kind. The namespace is empty for a kind that has none.
func (p *Patient) metadata(ctx context.Context, resource schema.GroupVersionResource, namespace, name string) (*metav1.PartialObjectMetadata, error) {
	return kube.Call(ctx, func(ctx context.Context) (*metav1.PartialObjectMetadata, error) {
		return p.Cluster.Metadata.Resource(resource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	})
}

// serves reports whether the API server knows a resource.
func (p *Patient) serves(ctx context.Context, groupVersion, resource string) (bool, error) {
	list, err := kube.Call(ctx, func(ctx context.Context) (*metav1.APIResourceList, error) {
		return p.Cluster.Resources(ctx, groupVersion)
	})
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
	object, err := kube.Call(ctx, func(ctx context.Context) (*corev1.ConfigMap, error) {
		return p.Cluster.CoreV1().ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
	})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// existence words the answer to a request for an object.
func existence(subject, name, remedy string, err error) Diagnosis {
	switch {
	case apierrors.IsNotFound(err):
		return gap(subject, name+" does not exist", remedy)
	case err != nil:
		return unknown(subject, err)
	}
	return ok(subject, name+" exists")
}
