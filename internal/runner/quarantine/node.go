package quarantine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	// Condition is True on a faulty node, as those of NVSentinel and node-problem-detector are.
	Condition corev1.NodeConditionType = "SeatrialFault"

	annotationHolders = "seatrial.dev/quarantined-by"
	unknownHolder     = "unknown"
	reasonTainted     = "Quarantined"
	reasonLifted      = "QuarantineLifted"
	longestMessage    = 1000
)

// marks is what a node should have, beside what it has.
type marks struct {
	causes              cause.List
	holders             sets.Set[string]
	tainted, wasTainted bool
	// withheld says that the node needs a taint for which there is no room.
	withheld                     bool
	staleHolders, staleCondition bool
}

func (m marks) changes() bool { return m.staleHolders || m.staleCondition || m.tainted != m.wasTainted }

func (k Keeper) owns(taint corev1.Taint) bool {
	return fleet.IsQuarantine(taint) && taint.Value == k.Owner
}

// holdersOf is empty without the taint, which someone may have removed by hand.
func (k Keeper) holdersOf(node *corev1.Node) sets.Set[string] {
	switch listed := node.Annotations[annotationHolders]; {
	case !slices.ContainsFunc(node.Spec.Taints, k.owns):
		return sets.New[string]()
	case listed == "":
		return sets.New(unknownHolder)
	default:
		return sets.New(strings.Split(listed, ",")...)
	}
}

func (k Keeper) plan(node *corev1.Node, wish Wish) marks {
	read := fleet.NodeOf(node)
	m := marks{holders: k.holdersOf(node), wasTainted: read.Quarantined(), tainted: read.Quarantined()}
	m.causes = wish(&read, m.holders)
	ours := slices.ContainsFunc(node.Spec.Taints, k.owns)
	if !ours && (m.wasTainted || !k.Outline.Results.Quarantine) {
		return m
	}
	m.tainted = len(m.holders) > 0
	m.staleHolders = node.Annotations[annotationHolders] != strings.Join(sets.List(m.holders), ",")
	m.staleCondition = m.tainted != slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == Condition && c.Status == corev1.ConditionTrue
	})
	return m
}

// apply returns the node's marks as they then are. The taint comes first, since it alone keeps work away.
func (k Keeper) apply(ctx context.Context, node *corev1.Node, wish Wish, hasRoom bool) (m marks, err error) {
	name := node.Name
	err = retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if node == nil {
			if node, err = k.get(ctx, name); err != nil {
				return err
			}
		}
		// A patch that got through may be answered with a conflict when it is repeated after an outage.
		mayHaveLanded := m.changes()
		before := m.wasTainted
		if m = k.plan(node, wish); m.tainted && !m.wasTainted && !hasRoom {
			m = marks{withheld: true}
		}
		if m.staleHolders || m.tainted != m.wasTainted {
			err = k.patchTaints(ctx, node, m)
		} else if mayHaveLanded {
			m.wasTainted = before
		}
		if err != nil {
			node = nil
		}
		return err
	})
	switch {
	case apierrors.IsNotFound(err):
		return marks{}, nil
	case err != nil && m.wasTainted:
		m.tainted = true
		return m, explain("the taint of "+name+" was left as it was", err)
	case err != nil:
		return marks{}, explain(name+" was not quarantined", err)
	}
	reason, message := reasonLifted, fmt.Sprintf("Run %s/%s found no open fault", k.Owner, k.Run.Name)
	if m.tainted {
		reason, message = reasonTainted, text.Line(fmt.Sprintf("Run %s/%s: %s", k.Owner, k.Run.Name, cmp.Or(describe(m.causes), "it has an open fault")), longestMessage)
	}
	var failures []error
	if m.staleCondition {
		failures = append(failures, k.patchCondition(ctx, name, m.tainted, reason, message))
	}
	if m.tainted != m.wasTainted {
		failures = append(failures, k.emit(ctx, node, m.tainted, reason, message))
	}
	if err := utilerrors.FilterOut(errors.Join(failures...), apierrors.IsNotFound); err != nil {
		return m, explain("the condition or Event of "+name+" was not written", err)
	}
	return m, nil
}

func describe(causes cause.List) string {
	var signs []string
	for _, c := range causes {
		sign := string(c.Code)
		if c.Part.Kind != "" {
			sign += " of " + c.Part.String()
		}
		signs = append(signs, sign+": "+c.Detail)
	}
	return strings.Join(signs, "; ")
}

func (k Keeper) get(ctx context.Context, name string) (*corev1.Node, error) {
	return kube.Call(ctx, func(ctx context.Context) (*corev1.Node, error) {
		return k.Cluster.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	})
}

// taintPatch replaces the whole list, so it holds the version that was read: the server refuses it if anyone has written since.
type taintPatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     map[string]*string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Taints []corev1.Taint `json:"taints"`
	} `json:"spec"`
}

func (k Keeper) patchTaints(ctx context.Context, node *corev1.Node, m marks) error {
	var patch taintPatch
	patch.Metadata.ResourceVersion, patch.Metadata.Annotations = node.ResourceVersion, map[string]*string{annotationHolders: nil}
	patch.Spec.Taints = slices.Clone(node.Spec.Taints)
	switch {
	case !m.tainted:
		patch.Spec.Taints = slices.DeleteFunc(patch.Spec.Taints, k.owns)
	case !m.wasTainted:
		patch.Spec.Taints = append(patch.Spec.Taints, corev1.Taint{Key: fleet.QuarantineTaint, Value: k.Owner, Effect: corev1.TaintEffectNoSchedule})
	}
	if m.tainted {
		patch.Metadata.Annotations[annotationHolders] = new(strings.Join(sets.List(m.holders), ","))
	}
	data, _ := json.Marshal(patch) // plain data always encodes
	return k.patch(ctx, node.Name, types.MergePatchType, data)
}

// conditionPatch is merged by the condition's type, and so leaves the others alone.
type conditionPatch struct {
	Status struct {
		Conditions []corev1.NodeCondition `json:"conditions"`
	} `json:"status"`
}

func (k Keeper) patchCondition(ctx context.Context, name string, faulty bool, reason, message string) error {
	now := metav1.Now()
	condition := corev1.NodeCondition{Type: Condition, Status: corev1.ConditionFalse, Reason: reason, Message: message, LastHeartbeatTime: now, LastTransitionTime: now}
	if faulty {
		condition.Status = corev1.ConditionTrue
	}
	var patch conditionPatch
	patch.Status.Conditions = []corev1.NodeCondition{condition}
	data, _ := json.Marshal(patch) // plain data always encodes
	return k.patch(ctx, name, types.StrategicMergePatchType, data, "status")
}

func (k Keeper) patch(ctx context.Context, name string, kind types.PatchType, data []byte, subresources ...string) error {
	return kube.Do(ctx, func(ctx context.Context) error {
		_, err := k.Cluster.CoreV1().Nodes().Patch(ctx, name, kind, data, metav1.PatchOptions{}, subresources...)
		return err
	})
}

// emit writes to the namespace default, where Kubernetes keeps the Events of nodes.
func (k Keeper) emit(ctx context.Context, node *corev1.Node, faulty bool, reason, message string) error {
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: "seatrial." + text.Hash(node.Name, node.ResourceVersion, k.Run.UID, reason, now.String())},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID},
		Type:           corev1.EventTypeNormal, Reason: reason, Message: message,
		Source: corev1.EventSource{Component: "seatrial"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if faulty {
		event.Type = corev1.EventTypeWarning
	}
	return kube.Create(ctx, func(ctx context.Context) (*corev1.Event, error) {
		return k.Cluster.CoreV1().Events(metav1.NamespaceDefault).Create(ctx, event, metav1.CreateOptions{})
	})
}
