package kube

import (
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"
)

// scheme holds only the API groups in use. client-go's typed clients are the same generic ones as below,
// but importing any of them registers all of Kubernetes' groups whenever the program starts.
var scheme = sync.OnceValue(func() *runtime.Scheme {
	known := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(corev1.AddToScheme, batchv1.AddToScheme, coordinationv1.AddToScheme)
	utilruntime.Must(groups.AddToScheme(known))
	return known
})

type (
	// ConfigMaps is the client of a namespace's ConfigMaps.
	ConfigMaps = *gentype.ClientWithList[*corev1.ConfigMap, *corev1.ConfigMapList]
	// Events is the client of a namespace's events.
	Events = *gentype.ClientWithList[*corev1.Event, *corev1.EventList]
	// Jobs is the client of a namespace's Jobs.
	Jobs = *gentype.ClientWithList[*batchv1.Job, *batchv1.JobList]
	// Leases is the client of a namespace's Leases.
	Leases = *gentype.ClientWithList[*coordinationv1.Lease, *coordinationv1.LeaseList]
	// Nodes is the client of the cluster's nodes.
	Nodes = *gentype.ClientWithList[*corev1.Node, *corev1.NodeList]
	// Secrets is the client of a namespace's Secrets.
	Secrets = *gentype.ClientWithList[*corev1.Secret, *corev1.SecretList]
	// Services is the client of a namespace's Services.
	Services = *gentype.ClientWithList[*corev1.Service, *corev1.ServiceList]
)

// Pods is the client of a namespace's pods.
type Pods struct {
	*gentype.ClientWithList[*corev1.Pod, *corev1.PodList]
}

// GetLogs makes the request for a pod's log.
func (p Pods) GetLogs(name string, options *corev1.PodLogOptions) *rest.Request {
	return p.GetClient().Get().Namespace(p.GetNamespace()).Resource("pods").Name(name).SubResource("log").VersionedParams(options, parameters())
}

// Core is the API group core/v1.
type Core struct{ Client rest.Interface }

// RESTClient also reaches other groups, by absolute paths.
func (c Core) RESTClient() rest.Interface { return c.Client }

// Nodes returns the client of the cluster's nodes.
func (c Core) Nodes() Nodes { return clientOf[corev1.Node, corev1.NodeList](c.Client, "nodes", "") }

// Pods returns the client of a namespace's pods.
func (c Core) Pods(namespace string) Pods {
	return Pods{clientOf[corev1.Pod, corev1.PodList](c.Client, "pods", namespace)}
}

// ConfigMaps returns the client of a namespace's ConfigMaps.
func (c Core) ConfigMaps(namespace string) ConfigMaps {
	return clientOf[corev1.ConfigMap, corev1.ConfigMapList](c.Client, "configmaps", namespace)
}

// Events returns the client of a namespace's events.
func (c Core) Events(namespace string) Events {
	return clientOf[corev1.Event, corev1.EventList](c.Client, "events", namespace)
}

// Secrets returns the client of a namespace's Secrets.
func (c Core) Secrets(namespace string) Secrets {
	return clientOf[corev1.Secret, corev1.SecretList](c.Client, "secrets", namespace)
}

// Services returns the client of a namespace's Services.
func (c Core) Services(namespace string) Services {
	return clientOf[corev1.Service, corev1.ServiceList](c.Client, "services", namespace)
}

// Batch is the API group batch/v1.
type Batch struct{ client rest.Interface }

// Jobs returns the client of a namespace's Jobs.
func (b Batch) Jobs(namespace string) Jobs {
	return clientOf[batchv1.Job, batchv1.JobList](b.client, "jobs", namespace)
}

type object[T any] interface {
	*T
	runtime.Object
	metav1.Object
}

type list[L any] interface {
	*L
	runtime.Object
}

func clientOf[T, L any, PT object[T], PL list[L]](client rest.Interface, resource, namespace string) *gentype.ClientWithList[PT, PL] {
	return gentype.NewClientWithList(resource, client, parameters(), namespace,
		func() PT { return new(T) }, func() PL { return new(L) }, gentype.PrefersProtobuf[PT]())
}

func parameters() runtime.ParameterCodec { return runtime.NewParameterCodec(scheme()) }
