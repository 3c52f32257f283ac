package progress

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/generator/argo"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
	"github.com/seatrial/seatrial/internal/test/sample"
)

// served is a scene behind an API server, which gives the answer in place of the Workflow if there is one.
type served struct {
	*scene
	api    *fakeapi.Server
	mu     sync.Mutex
	answer error
}

func serve(t *testing.T) *served {
	s := &served{scene: newScene(t, 2, ""), api: fakeapi.New()}
	s.api.Untyped.PrependReactor("get", "workflows", func(clienttesting.Action) (bool, runtime.Object, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.answer != nil {
			return true, nil, s.answer
		}
		object := &unstructured.Unstructured{}
		return true, object, object.UnmarshalJSON(s.json())
	})
	return s
}

func (s *served) after(d time.Duration, change func()) {
	time.AfterFunc(d, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		change()
	})
}

func (s *served) store() {
	assert.NoError(s.t, sample.Store(s.t.Context(), store.New(s.api.Cluster), s.run))
}

func (s *served) follow(template *wfv1.WorkflowTemplate, out io.Writer) (*Workflow, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), 16*time.Minute)
	defer cancel()
	target := s.workflow.ObjectMeta
	target.UID = "uid-1"
	return Follow(ctx, s.api.Cluster, &target, template, NewDisplay(out))
}

func TestFollowOutlastsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t)
		require.NoError(t, sample.Store(t.Context(), store.New(s.api.Cluster), sample.Green(2, 2, 2)))
		s.after(10*time.Second, func() { s.attempt(1, 1, 0, 0); s.store() })
		s.after(20*time.Second, func() { s.answer = errors.New("connection refused") })
		// As an API server does that has just started.
		s.after(5*time.Minute, func() { s.answer = apierrors.NewForbidden(fakeapi.Workflows.GroupResource(), "night", nil) })
		s.after(5*time.Minute+10*time.Second, func() { s.answer = apierrors.NewNotFound(fakeapi.Workflows.GroupResource(), "night") })
		s.after(5*time.Minute+13*time.Second, func() { s.answer, s.run.Attempts = nil, nil; s.attempt(1, 1, 0, 5); s.store() })
		s.after(6*time.Minute, func() { s.workflow.Status.Phase = wfv1.WorkflowSucceeded })
		var out strings.Builder
		last, err := s.follow(argo.WorkflowTemplate(s.compiled.Plan), &out)

		require.NoError(t, err)
		assert.Equal(t, wfv1.WorkflowSucceeded, last.Status.Phase)
		assert.Regexp(t, `(?s)night: starting\n.*about 19m left.*r001 1/2: nvbandwidth started\n.*trying again: connection refused\n.*r001 1/2: nvbandwidth passed\n$`, out.String())
		watches := 0
		for _, action := range s.api.Typed.Actions() {
			if action.GetVerb() == "watch" {
				watches++
			}
		}
		assert.Equal(t, 1, watches)
	})
}

func TestFollowGivesUp(t *testing.T) {
	const refused = `ErrImagePull: failed to pull and unpack image "docker.io/library/seatrial-runner:0.1.0": pull access denied`
	unpulled := func(s *served) { s.workflow.Status.Nodes = wfv1.Nodes{"a": pending("discover", refused)} }
	away, forbidden := errors.New("no route to host"), apierrors.NewForbidden(fakeapi.Workflows.GroupResource(), "night", nil)
	other := argo.WorkflowTemplate(compileWith(t, "repeat: 2").Plan)
	for name, test := range map[string]struct {
		arrange  func(*served)
		template *wfv1.WorkflowTemplate
		want     error
		after    time.Duration
	}{
		"deleted":        {arrange: func(s *served) { s.answer = apierrors.NewNotFound(fakeapi.Workflows.GroupResource(), "night") }, want: ErrDeleted, after: absencePatience},
		"made again":     {arrange: func(s *served) { s.workflow.UID = "another" }, want: ErrDeleted},
		"a long outage":  {arrange: func(s *served) { s.answer = away }, want: away, after: outagePatience},
		"no right":       {arrange: func(s *served) { s.answer = forbidden }, want: forbidden, after: refusalPatience},
		"no controller":  {arrange: func(s *served) { s.workflow.Status = wfv1.WorkflowStatus{} }, want: ErrNoController, after: controllerPatience},
		"no image":       {arrange: unpulled, want: ErrNoImage, after: imagePatience},
		"not ours":       {arrange: func(s *served) { s.workflow.Status.StoredWorkflowSpec.Templates = []wfv1.Template{{Name: "train"}} }, want: ErrForeign},
		"another recipe": {arrange: func(*served) {}, template: other, want: ErrOtherTemplate},
		"overdue":        {arrange: func(s *served) { s.workflow.Status.StartedAt.Time = s.minute(-1000) }, want: ErrOverdue, after: overduePatience},
		"never when queued": {
			arrange: func(s *served) { s.workflow.Status = wfv1.WorkflowStatus{Phase: wfv1.WorkflowPending} }, want: context.DeadlineExceeded, after: 16 * time.Minute,
		},
		"never for an image once a step has run": {arrange: func(s *served) { unpulled(s); s.store() }, want: context.DeadlineExceeded, after: 16 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := serve(t)
				test.arrange(s)
				_, err := s.follow(test.template, io.Discard)
				require.ErrorIs(t, err, test.want)
				assert.WithinRange(t, time.Now(), s.start.Add(test.after), s.start.Add(test.after+5*time.Second))
			})
		})
	}
}
