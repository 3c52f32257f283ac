package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing/fstest"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report/webhook"
	"github.com/seatrial/seatrial/internal/text"
)

// secretUse is one place where a recipe needs a Secret.
type secretUse struct {
	name, user string
	// anyOf holds the keys of which the Secret must have one, if it must have any.
	anyOf []string
	// pulls and posts say that it is for a registry, or for the webhook.
	pulls, posts bool
	// early says that it is needed before setup could have made it.
	early bool
}

// secrets prints the names of keys, and never a value.
func (p *Patient) secrets(ctx context.Context) (diagnoses []Diagnosis) {
	byName := map[string][]secretUse{}
	for _, use := range p.secretUses() {
		byName[use.name] = append(byName[use.name], use)
	}
	for _, name := range sets.List(sets.KeySet(byName)) {
		diagnoses = append(diagnoses, p.secret(ctx, name, byName[name]))
	}
	return diagnoses
}

func (p *Patient) secret(ctx context.Context, name string, uses []secretUse) Diagnosis {
	const subject = "Secret"
	secret, err := kube.Call(ctx, func(ctx context.Context) (*corev1.Secret, error) {
		return p.Cluster.CoreV1().Secrets(p.Cluster.Namespace).Get(ctx, name, metav1.GetOptions{})
	})
	if apierrors.IsNotFound(err) {
		secret = nil
	} else if err != nil {
		return unknown(subject, err)
	}
	var lacks text.Groups[string]
	for _, use := range uses {
		if lack := use.lackIn(secret); lack != "" {
			lacks.Add(lack, use.user)
		}
	}
	var details []string
	for lack, users := range lacks.All() {
		details = append(details, fmt.Sprintf("%s (for %s)", lack, text.Some(text.Distinct(users), 3)))
	}
	if details == nil {
		return ok(subject, name+" has what the recipe needs")
	}
	diagnosis := gap(subject, name+" "+strings.Join(details, ", and "), p.secretCommand(name, uses))
	if secret != nil {
		diagnosis.Detail += "; its keys are [" + text.Some(sets.List(sets.KeySet(secret.Data)), 8) + "]"
		diagnosis.Remedy = "correct the recipe, or replace the Secret: " + diagnosis.Remedy
	}
	if len(p.Recipe.Setup) > 0 && !slices.ContainsFunc(uses, func(use secretUse) bool { return use.early && use.lackIn(secret) != "" }) {
		diagnosis.State, diagnosis.Remedy = Unknown, "unless setup creates it, "+diagnosis.Remedy
	}
	return diagnosis
}

func (u secretUse) lackIn(secret *corev1.Secret) string {
	switch {
	case secret == nil:
		return "does not exist"
	case u.pulls && secret.Type != corev1.SecretTypeDockerConfigJson && secret.Type != corev1.SecretTypeDockercfg:
		return "is not of the type " + string(corev1.SecretTypeDockerConfigJson)
	case len(u.anyOf) > 0 && !sets.KeySet(secret.Data).HasAny(u.anyOf...):
		return "has no key " + strings.Join(u.anyOf, " or ")
	case u.posts:
		files := fstest.MapFS{}
		for key, value := range secret.Data {
			files[key] = &fstest.MapFile{Data: value}
		}
		if _, err := webhook.ReceiverOf(files); err != nil {
			return "is not usable: " + err.Error()
		}
	}
	return ""
}

func (p *Patient) secretCommand(name string, uses []secretUse) string {
	create, keys := "kubectl -n "+p.Cluster.Namespace+" create secret ", sets.New[string]()
	for _, use := range uses {
		if use.pulls {
			return create + "docker-registry " + name + " --from-file=.dockerconfigjson=FILE"
		} else if len(use.anyOf) > 0 {
			keys.Insert(use.anyOf[0])
		}
	}
	if len(keys) == 0 {
		keys.Insert("KEY")
	}
	return create + "generic " + name + " --from-file=" + strings.Join(sets.List(keys), "=FILE --from-file=") + "=FILE"
}

func (p *Patient) secretUses() (uses []secretUse) {
	if p.Recipe == nil {
		return nil
	}
	for _, secret := range p.Recipe.Runner.ImagePullSecrets {
		uses = append(uses, secretUse{name: secret.Name, user: "runner.imagePullSecrets", pulls: true, early: true})
	}
	if name := p.Recipe.Outline.Results.WebhookSecret; name != "" {
		uses = append(uses, secretUse{name: name, user: "the webhook", anyOf: []string{"url"}, posts: true})
	}
	if name := p.Recipe.Outline.Target.KubeconfigSecret; name != "" {
		uses = append(uses, secretUse{name: name, user: "target.kubeconfigSecret", anyOf: plan.KubeconfigKeys})
	}
	for i, step := range p.localSteps() {
		for _, use := range secretUsesOf(&step.Workload) {
			use.user, use.early = step.Name, i == 0
			uses = append(uses, use)
		}
	}
	return uses
}

// secretUsesOf leaves out what is optional.
func secretUsesOf(w *plan.Workload) (uses []secretUse) {
	need := func(name string, optional *bool, items ...corev1.KeyToPath) {
		if ptr.Deref(optional, false) {
			return
		}
		uses = append(uses, secretUse{name: name})
		for _, item := range items {
			uses = append(uses, secretUse{name: name, anyOf: []string{item.Key}})
		}
	}
	for _, secret := range w.ImagePullSecrets {
		uses = append(uses, secretUse{name: secret.Name, pulls: true})
	}
	for _, container := range append([]corev1.Container{{Env: w.EnvRefs, EnvFrom: w.EnvFrom}}, w.InitContainers...) {
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
				need(from.SecretKeyRef.Name, from.SecretKeyRef.Optional, corev1.KeyToPath{Key: from.SecretKeyRef.Key})
			}
		}
		for _, from := range container.EnvFrom {
			if from.SecretRef != nil {
				need(from.SecretRef.Name, from.SecretRef.Optional)
			}
		}
	}
	for _, volume := range w.Volumes {
		switch {
		case volume.Secret != nil:
			need(volume.Secret.SecretName, volume.Secret.Optional, volume.Secret.Items...)
		case volume.CSI != nil && volume.CSI.NodePublishSecretRef != nil:
			need(volume.CSI.NodePublishSecretRef.Name, nil)
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if source.Secret != nil {
					need(source.Secret.Name, source.Secret.Optional, source.Secret.Items...)
				}
			}
		}
	}
	return uses
}
