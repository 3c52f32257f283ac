package kube

import (
	"fmt"
	"net/http"

	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Cluster is one namespace of one cluster, with the clients that Seatrial uses.
type Cluster struct {
	Namespace string
	Core      Core
	Batch     Batch
	Leases    Leases
	Dynamic   dynamic.Interface
}

// Connect makes the clients. It does not call the server.
func Connect(config *rest.Config, namespace string) (*Cluster, error) {
	config = rest.CopyConfig(config)
	// client-go's default of 5 calls a second would take minutes to start a rack.
	config.QPS, config.Burst = 100, 200
	config.UserAgent = "seatrial"
	config.WarningHandler = rest.NoWarnings{}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	cluster := &Cluster{Namespace: namespace}
	if cluster.Core.Client, err = groupClient(*config, client, corev1.SchemeGroupVersion); err != nil {
		return nil, err
	}
	if cluster.Batch.client, err = groupClient(*config, client, batchv1.SchemeGroupVersion); err != nil {
		return nil, err
	}
	if cluster.Dynamic, err = dynamic.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	coordination, err := groupClient(*config, client, coordinationv1.SchemeGroupVersion)
	if err != nil {
		return nil, err
	}
	cluster.Leases = clientOf[coordinationv1.Lease, coordinationv1.LeaseList](coordination, "leases", namespace)
	return cluster, nil
}

func groupClient(config rest.Config, client *http.Client, group schema.GroupVersion) (*rest.RESTClient, error) {
	config.GroupVersion, config.APIPath = &group, "/apis"
	if group == corev1.SchemeGroupVersion {
		config.APIPath = "/api"
	}
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme()).WithoutConversion()
	return rest.RESTClientForConfigAndClient(&config, client)
}
