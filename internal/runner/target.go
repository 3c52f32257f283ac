package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/live"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// owners ties an object to the Workflow, which an object in another cluster cannot be.
func (r *runner) owners(cluster *kube.Cluster) []metav1.OwnerReference {
	if cluster != r.home {
		return nil
	}
	return []metav1.OwnerReference{{APIVersion: workflowAPI, Kind: "Workflow", Name: r.run.Name, UID: types.UID(r.run.UID)}}
}

// target connects to the cluster under test.
func (r *runner) target(header *results.Header) (*kube.Cluster, error) {
	secret := header.Outline.Target.KubeconfigSecret
	if secret == "" {
		return r.home, nil
	}
	cluster, err := connectFrom(plan.KubeconfigDir, r.home.Namespace)
	if err != nil {
		return nil, fmt.Errorf("target.kubeconfigSecret %s: %w", secret, err)
	}
	return cluster, nil
}

// targetNodes lists the nodes that the recipe's selector matches in the cluster under test.
func (r *runner) targetNodes(ctx context.Context, header *results.Header) (*kube.Cluster, []fleet.Node, error) {
	cluster, err := r.target(header)
	if err != nil {
		return nil, nil, err
	}
	nodes, err := live.List(ctx, cluster, header.Outline.Target.NodeSelector)
	return cluster, nodes, err
}

func connectFrom(dir, namespace string) (*kube.Cluster, error) {
	at := slices.IndexFunc(plan.KubeconfigKeys, func(key string) bool {
		_, err := os.Stat(filepath.Join(dir, key))
		return err == nil
	})
	if at < 0 {
		return nil, fmt.Errorf("the Secret does not exist, or has none of the keys %s", strings.Join(plan.KubeconfigKeys, ", "))
	}
	// The loader's own errors may quote the file, which is secret.
	unusable := errors.New("its kubeconfig is not usable; it needs a current context, a server, and a token or client certificate within the file")
	file, err := clientcmd.LoadFromFile(filepath.Join(dir, plan.KubeconfigKeys[at]))
	if err != nil {
		return nil, unusable
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil || config.ExecProvider != nil {
		return nil, unusable
	}
	if current := file.Contexts[file.CurrentContext]; current != nil && current.Namespace != "" {
		namespace = current.Namespace
	}
	return kube.Connect(config, namespace)
}
