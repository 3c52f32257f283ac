// Package fakeapi joins client-go's fakes into one cluster for unit tests. It adds what the fakes lack and Seatrial relies on:
// resource versions and their conflicts, creation times, selectors on watches, and deleting a collection of pods.
// Lists ignore field selectors, and no controller runs.
package fakeapi

import (
	"errors"
	"strconv"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/fake"
	metadatafake "k8s.io/client-go/metadata/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/kube/kueue"
)

// Namespace is the cluster's.
const Namespace = "test"

// Workflows is Argo's resource, which only the dynamic and metadata clients serve.
var Workflows = schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1", Resource: "workflows"}

// Server is a cluster, and the fakes behind it for a test's own reactors. Lists of metadata pass through those too.
type Server struct {
	*kube.Cluster
	Typed   *fake.Clientset
	Untyped *dynamicfake.FakeDynamicClient
	version atomic.Int64
}

// A fake watch panics when it falls this far behind, and by default that is less than a large gang.
func init() { watch.DefaultChanSize = 1000 }

// New starts with objects of Kubernetes' own kinds.
func New(objects ...runtime.Object) *Server {
	s := &Server{
		Typed: fake.NewSimpleClientset(objects...),
		Untyped: dynamicfake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), map[schema.GroupVersionResource]string{
			Workflows: "WorkflowList", kueue.Workloads: "WorkloadList", kueue.ResourceFlavors: "ResourceFlavorList",
			Workflows.GroupVersion().WithResource("cronworkflows"): "CronWorkflowList",
		}),
	}
	s.Typed.PrependReactor("create", "*", s.create)
	s.Typed.PrependReactor("update", "*", s.update)
	s.Typed.PrependReactor("delete", "*", s.delete)
	s.Typed.PrependReactor("delete-collection", "pods", s.deletePods)
	s.Typed.PrependWatchReactor("*", s.watch)
	metadata := &metadatafake.FakeMetadataClient{}
	metadata.AddReactor("list", "*", s.listMetadata)
	s.Cluster = &kube.Cluster{Namespace: Namespace, Interface: s.Typed, Dynamic: s.Untyped, Metadata: metadata}
	return s
}

// create, update and delete change or refuse a request, and otherwise leave it to the fake's own reactor.
func (s *Server) create(action clienttesting.Action) (bool, runtime.Object, error) {
	object := action.(clienttesting.CreateAction).GetObject().(metav1.Object)
	object.SetResourceVersion(strconv.FormatInt(s.version.Add(1), 10))
	object.SetUID(types.UID("uid-" + object.GetResourceVersion()))
	object.SetCreationTimestamp(metav1.Now())
	return false, nil, nil
}

func (s *Server) update(action clienttesting.Action) (bool, runtime.Object, error) {
	object := action.(clienttesting.UpdateAction).GetObject().(metav1.Object)
	old, err := s.current(action, object.GetName(), object.GetResourceVersion())
	if err != nil {
		return true, nil, err
	}
	object.SetResourceVersion(strconv.FormatInt(s.version.Add(1), 10))
	object.SetUID(old.GetUID())
	object.SetCreationTimestamp(old.GetCreationTimestamp())
	return false, nil, nil
}

func (s *Server) delete(action clienttesting.Action) (bool, runtime.Object, error) {
	request := action.(clienttesting.DeleteAction)
	var err error
	if only := request.GetDeleteOptions().Preconditions; only != nil && only.ResourceVersion != nil {
		_, err = s.current(action, request.GetName(), *only.ResourceVersion)
	}
	return err != nil, nil, err
}

// current reads an object, which must be at the version if one is given.
func (s *Server) current(action clienttesting.Action, name, version string) (metav1.Object, error) {
	object, err := s.Typed.Tracker().Get(action.GetResource(), action.GetNamespace(), name)
	if err != nil {
		return nil, err
	}
	if version != "" && version != object.(metav1.Object).GetResourceVersion() {
		return nil, apierrors.NewConflict(action.GetResource().GroupResource(), name, errors.New("the object has been modified"))
	}
	return object.(metav1.Object), nil
}

func (s *Server) deletePods(action clienttesting.Action) (bool, runtime.Object, error) {
	list, err := s.Typed.Tracker().List(action.GetResource(), corev1.SchemeGroupVersion.WithKind("Pod"), action.GetNamespace())
	if err != nil {
		return true, nil, err
	}
	for _, pod := range list.(*corev1.PodList).Items {
		if action.(clienttesting.DeleteCollectionAction).GetListRestrictions().Labels.Matches(labels.Set(pod.Labels)) {
			err = errors.Join(err, s.Typed.Tracker().Delete(action.GetResource(), pod.Namespace, pod.Name))
		}
	}
	return true, nil, err
}

// watch starts now, whatever version it is asked for, so it repeats the pods and events that exist: one may be newer than its caller's list.
// It selects by the name, and by an event's type.
func (s *Server) watch(action clienttesting.Action) (bool, watch.Interface, error) {
	all, err := s.Typed.Tracker().Watch(action.GetResource(), action.GetNamespace())
	if err != nil {
		return true, nil, err
	}
	if kind := map[string]string{"pods": "Pod", "events": "Event"}[action.GetResource().Resource]; kind != "" {
		existing, _ := s.Typed.Tracker().List(action.GetResource(), corev1.SchemeGroupVersion.WithKind(kind), action.GetNamespace())
		_ = meta.EachListItem(existing, func(object runtime.Object) error { all.(*watch.RaceFreeFakeWatcher).Modify(object); return nil })
	}
	only := action.(clienttesting.WatchAction).GetWatchRestrictions()
	selected := make(chan watch.Event)
	proxy := watch.NewProxyWatcher(selected)
	go func() {
		defer close(selected)
		defer all.Stop()
		for {
			select {
			case <-proxy.StopChan():
				return
			case event := <-all.ResultChan():
				object := event.Object.(metav1.Object)
				known := fields.Set{"metadata.name": object.GetName()}
				if recorded, isEvent := object.(*corev1.Event); isEvent {
					known["type"] = recorded.Type
				}
				if only.Labels.Matches(labels.Set(object.GetLabels())) && only.Fields.Matches(known) {
					select {
					case selected <- event:
					case <-proxy.StopChan():
					}
				}
			}
		}
	}()
	return true, proxy, nil
}

// listMetadata reads what the other two clients hold.
func (s *Server) listMetadata(action clienttesting.Action) (bool, runtime.Object, error) {
	from, kind := &s.Typed.Fake, "ConfigMap"
	if action.GetResource() == Workflows {
		from, kind = &s.Untyped.Fake, "Workflow"
	}
	request := action.(clienttesting.ListActionImpl)
	request.Kind = action.GetResource().GroupVersion().WithKind(kind)
	list, err := from.Invokes(request, nil)
	if err != nil {
		return true, nil, err
	}
	metadata := &metav1.List{}
	return true, metadata, meta.EachListItem(list, func(object runtime.Object) error {
		metadata.Items = append(metadata.Items, runtime.RawExtension{Object: meta.AsPartialObjectMetadata(object.(metav1.Object))})
		return nil
	})
}
