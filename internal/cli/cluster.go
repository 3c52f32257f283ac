package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/seatrial/seatrial/internal/kube"
)

// firstCallTimeout reports a wrong address at once, where later calls would wait out an outage.
const firstCallTimeout = 15 * time.Second

func clusterFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "kubeconfig", Usage: "kubeconfig `FILE`, in place of $KUBECONFIG or ~/.kube/config"},
		&cli.StringFlag{Name: "context", Usage: "`NAME` of the kubeconfig's context"},
	}
}

// connect finds the cluster as kubectl does. An empty namespace means the context's.
func connect(c *cli.Context, namespace string) (*kube.Cluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.String("kubeconfig")
	overrides := &clientcmd.ConfigOverrides{CurrentContext: c.String("context")}
	overrides.Context.Namespace = namespace
	cluster, err := dial(c.Context, clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides))
	if err != nil {
		return nil, exitError{exitCouldNotTest, fmt.Errorf("cannot reach a cluster: %w; check --kubeconfig and --context with `kubectl cluster-info`", err)}
	}
	return cluster, nil
}

func dial(ctx context.Context, kubeconfig clientcmd.ClientConfig) (*kube.Cluster, error) {
	config, err := kubeconfig.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no kubeconfig names one") // client-go advises KUBERNETES_MASTER, which is obsolete
	}
	if err != nil {
		return nil, err
	}
	namespace, _, err := kubeconfig.Namespace()
	if err != nil {
		return nil, err
	}
	cluster, err := kube.Connect(config, namespace)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, firstCallTimeout)
	defer cancel()
	_, err = cluster.Resources(ctx, "batch/v1") // every cluster serves it, to anyone who is signed in
	return cluster, err
}
