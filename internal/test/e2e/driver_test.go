//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

type computeDomain struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		NumNodes int `json:"numNodes"`
		Channel  struct {
			ResourceClaimTemplate struct {
				Name string `json:"name"`
			} `json:"resourceClaimTemplate"`
		} `json:"channel"`
	} `json:"spec"`
}

// claimTemplate asks for no device, so Kubernetes allocates its claims without a driver.
// This client-go has no type for resource.k8s.io/v1.
type claimTemplate struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Spec struct {
			Devices struct{} `json:"devices"`
		} `json:"spec"`
	} `json:"spec"`
}

// driver does the one thing that pods need of NVIDIA's DRA driver: it makes each ComputeDomain's claim template.
type driver struct {
	api      rest.Interface
	mu       sync.Mutex
	answered []computeDomain
}

// answer leaves whatever fails to the next round, since some scenarios take the API server away.
func (d *driver) answer(ctx context.Context) {
	var list struct {
		Items []computeDomain `json:"items"`
	}
	body, err := d.api.Get().AbsPath("/apis/resource.nvidia.com/v1beta1/computedomains").DoRaw(ctx)
	if err != nil || json.Unmarshal(body, &list) != nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, domain := range list.Items {
		known := slices.ContainsFunc(d.answered, func(c computeDomain) bool { return c.Metadata.UID == domain.Metadata.UID })
		if !known && d.createTemplate(ctx, domain) == nil {
			d.answered = append(d.answered, domain)
		}
	}
}

func (d *driver) createTemplate(ctx context.Context, domain computeDomain) error {
	body, err := json.Marshal(claimTemplate{
		TypeMeta: metav1.TypeMeta{APIVersion: "resource.k8s.io/v1", Kind: "ResourceClaimTemplate"},
		Metadata: metav1.ObjectMeta{
			Name: domain.Spec.Channel.ResourceClaimTemplate.Name,
			OwnerReferences: []metav1.OwnerReference{
				{APIVersion: domain.APIVersion, Kind: domain.Kind, Name: domain.Metadata.Name, UID: domain.Metadata.UID},
			},
		},
	})
	if err != nil {
		return err
	}
	return d.api.Post().AbsPath("/apis/resource.k8s.io/v1/namespaces", domain.Metadata.Namespace, "resourceclaimtemplates").
		SetHeader("Content-Type", "application/json").Body(body).Do(ctx).Error()
}

// domains lists every ComputeDomain that a namespace has had.
func (d *driver) domains(namespace string) []computeDomain {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(d.answered), func(c computeDomain) bool { return c.Metadata.Namespace != namespace })
}
