package kube

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// Cluster is one namespace of one cluster, with client-go's clients for it.
type Cluster struct {
	Namespace string
	kubernetes.Interface
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
}

// Connect makes the clients. It does not call the server.
func Connect(config *rest.Config, namespace string) (*Cluster, error) {
	config = rest.CopyConfig(config)
	if config.QPS == 0 {
		// client-go's default of 5 calls a second would take minutes to start a rack.
		config.QPS, config.Burst = 100, 200
	}
	config.UserAgent, config.WarningHandler = cmp.Or(config.UserAgent, "seatrial"), rest.NoWarnings{}
	cluster := &Cluster{Namespace: namespace}
	var failures [3]error
	cluster.Interface, failures[0] = kubernetes.NewForConfig(config)
	cluster.Dynamic, failures[1] = dynamic.NewForConfig(config)
	cluster.Metadata, failures[2] = metadata.NewForConfig(config)
	if err := cmp.Or(failures[:]...); err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	return cluster, nil
}

// Leases is the client of the namespace's Leases.
func (c *Cluster) Leases() coordinationv1.LeaseInterface {
	return c.CoordinationV1().Leases(c.Namespace)
}

// Resources asks once what the server serves in a group's version.
func (c *Cluster) Resources(ctx context.Context, groupVersion string) (*metav1.APIResourceList, error) {
	return Within(ctx, func() (*metav1.APIResourceList, error) {
		return c.Discovery().ServerResourcesForGroupVersion(groupVersion)
	})
}
