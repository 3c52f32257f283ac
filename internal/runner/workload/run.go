package workload

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

const (
	// stragglers is how long, once the gang's fate is sealed, the other pods' status may take to arrive.
	stragglers = 45 * time.Second
	nodeCheck  = 10 * time.Second
	// mostFollowed bounds the live streams of a gang. The other pods' logs are fetched at the end.
	mostFollowed = 32
	// parallelReads lets the largest gang's logs be read, and its pods be deleted, within their margins.
	parallelReads = 32
)

// watchedGang is a gang while it runs.
type watchedGang struct {
	*gang
	changed      chan struct{}
	following    context.Context
	followers    sync.WaitGroup
	streams      map[string]*stream
	seen         observation
	unreadySince map[string]time.Time
}

// RunGang runs one round of the step and judges it.
// It leaves the workload for Remove, so that the result can be stored first.
func (a *Attempt) RunGang(ctx context.Context, round Round) results.Gang {
	g := a.newGang(round)
	outcome := a.run(ctx, g, round)
	// A policy that lists capabilities may allow the check's own and not SYSLOG.
	if w := g.witness; outcome.Causes.Has(cause.PodRefused) && w != nil && w.KernelLog && !w.Required && a.RemoveGang(ctx, round) == nil {
		a.readerRefused.Store(true)
		return a.run(ctx, a.newGang(round), round)
	}
	return outcome
}

func (a *Attempt) run(ctx context.Context, g *gang, round Round) results.Gang {
	nodes, startBy := round.Nodes, round.StartBy
	if len(nodes) > MaxGang {
		return unstarted(nodes, cause.New(cause.CannotApply, "a gang holds at most %d nodes, and this one has %d; set nodesPerJob", MaxGang, len(nodes)))
	}
	following, stopFollowing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopFollowing()
	s := &watchedGang{
		gang: g, changed: a.pods.subscribe(g.name), following: following, streams: map[string]*stream{}, unreadySince: map[string]time.Time{},
		seen: observation{nodes: nodes, rackOf: a.RackOf, step: a.Step, expect: round.Expect, lastTry: round.LastTry, down: map[string]bool{}},
	}
	starting, cancel := context.WithDeadline(ctx, startBy)
	err := g.create(starting)
	cancel()
	if err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
			return unstarted(nodes, cause.Of(err, cause.PodRefused))
		}
		return unstarted(nodes, cause.Of(err, cause.ClusterError))
	}
	if g.queued {
		go g.renewShelved(following)
	}
	s.wait(ctx, startBy)
	s.seen.halt(context.WithoutCancel(ctx), s.pods, s.name, s.changed)

	// An interrupted runner has only its own termination grace left.
	patience := a.Step.Clock.Headroom.Margin.Duration() / 2
	if ctx.Err() != nil {
		patience = a.Step.Clock.Headroom.Grace.Duration() / 6
	}
	gathering, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	s.awaitStreams(ctx, patience/2)
	stopFollowing()
	s.followers.Wait()
	s.catchUp(gathering)
	if outcome := s.seen.judge(); outcome.Verdict == results.Passed {
		outcome.Images = a.pods.imagesOf(g.name, s.seen.size())
		return outcome
	}
	s.readQueue(gathering)
	s.seen.warning = describe(gathering, a.Cluster, g.name, a.Logs)
	s.findSuccessor(gathering)
	return s.seen.judge()
}

func unstarted(nodes []string, why cause.Cause) results.Gang {
	outcome := results.Gang{Nodes: nodes}
	outcome.Judge(why)
	return outcome
}

// wait returns when every pod has ended, or when waiting longer can add nothing.
func (s *watchedGang) wait(ctx context.Context, startBy time.Time) {
	clock := s.Step.Clock
	startup := time.After(time.Until(startBy))
	overall := time.After(time.Until(startBy) + (clock.Wait() - clock.Startup).Duration())
	nodeChecks := time.NewTicker(nodeCheck)
	defer nodeChecks.Stop()
	hopeless := s.waits.add(s.gang)
	defer s.waits.remove(s.gang)
	taints := time.After(lastingAfter)
	var sealed <-chan time.Time
	for {
		s.look()
		if s.seen.over() {
			return
		}
		if sealed == nil && s.seen.sealed() {
			sealed = time.After(clock.KillAfter().Duration() + s.lastReading() + stragglers)
		}
		select {
		case <-s.changed:
		case <-nodeChecks.C:
			s.checkNodes(ctx)
		case found := <-hopeless:
			if s.look(); s.seen.giveUp(found) {
				return
			}
		case <-taints:
			if s.findTaints(ctx) {
				return
			} else if s.queued && !s.seen.allStarted() {
				taints = time.After(lastingAfter) // its pods may come much later
			}
		case <-startup:
			if s.refresh(ctx); !s.seen.allStarted() && !s.seen.sealed() {
				s.seen.lateStart = true
				return
			}
		case <-sealed:
			s.refresh(ctx)
			return
		case <-overall:
			s.refresh(ctx)
			return
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			if s.look(); !s.seen.over() {
				s.seen.interruption = cause.List{cause.Of(context.Cause(ctx), cause.ClusterError)}
			}
			return
		}
	}
}

// lastReading is how long the witness may keep a pod after its command has ended.
func (s *watchedGang) lastReading() time.Duration {
	if s.witness == nil {
		return 0
	}
	return plan.SMIPatience.Duration()
}

// refresh asks the server itself before a clock has its way, since the watch may be behind after an outage.
func (s *watchedGang) refresh(ctx context.Context) {
	if err := EachPod(ctx, s.Cluster, labelGang+"="+s.name, func(pod *corev1.Pod) { s.pods.update(pod, false) }); err != nil {
		s.seen.interruption = cause.List{cause.Of(cmp.Or(context.Cause(ctx), err), cause.ClusterError)}
		return
	}
	s.seen.interruption = nil
	s.look()
}

// look takes in the pods' states, and follows the logs of those that have started.
func (s *watchedGang) look() {
	s.seen.pods = s.pods.of(s.name)
	s.seen.timedOut = nil
	for _, pod := range s.seen.pods {
		if pod.started && s.streams[pod.name] == nil {
			log := &stream{client: s.pods.client, pod: pod.name, container: Container, source: s.sourceOf(pod), to: s.Logs, onMarker: s.wake}
			s.streams[pod.name] = log
			if pod.index < mostFollowed {
				s.followers.Go(func() { log.follow(s.following) })
			}
		}
		if log := s.streams[pod.name]; log != nil && log.timedOut.Load() {
			s.seen.timedOut = append(s.seen.timedOut, pod.node)
		}
	}
	s.takeRecords()
}

func (s *watchedGang) takeRecords() {
	for i, pod := range s.seen.pods {
		if log := s.streams[pod.name]; log != nil {
			s.seen.pods[i].logged = log.record.Load()
		}
	}
}

// sourceOf files a once step's log under the step, since its node is of no interest.
func (s *watchedGang) sourceOf(pod podState) string {
	if len(s.nodes) == 0 {
		return s.ID.Step
	}
	return pod.source()
}

func (s *watchedGang) wake() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// checkNodes finds nodes that have gone silent, whose pods will never be reported as ended.
// It allows for the moment after an outage of the API server, when healthy nodes look the same.
func (s *watchedGang) checkNodes(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, nodeCheck/2)
	defer cancel()
	for _, pod := range s.seen.pods {
		unready := false
		if pod.unready {
			node, err := s.Cluster.CoreV1().Nodes().Get(ctx, pod.node, metav1.GetOptions{})
			unready = apierrors.IsNotFound(err) || (err == nil && !fleet.NodeOf(node).Ready)
		}
		if !unready {
			delete(s.unreadySince, pod.node)
		} else if since, known := s.unreadySince[pod.node]; known {
			s.seen.down[pod.node] = time.Since(since) > stragglers
		} else {
			s.unreadySince[pod.node] = time.Now()
		}
	}
}

// awaitStreams gives the followers of ended pods time to reach the last line.
func (s *watchedGang) awaitStreams(ctx context.Context, patience time.Duration) {
	behind := func(pod podState) bool {
		return pod.result != nil && !pod.gone && pod.index < mostFollowed && !s.streams[pod.name].atEnd.Load()
	}
	for limit := time.After(patience); slices.ContainsFunc(s.seen.pods, behind); {
		select {
		case <-s.changed:
		case <-limit:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (s *watchedGang) catchUp(ctx context.Context) {
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	for _, pod := range s.seen.pods {
		reads.Go(func() error {
			// A dead node's kubelet would hold the call up to its end.
			ctx, cancel := context.WithTimeout(ctx, nodeCheck)
			defer cancel()
			switch log := s.streams[pod.name]; {
			case pod.failedInit != "":
				failed := &stream{client: s.pods.client, pod: pod.name, container: pod.failedInit, source: s.sourceOf(pod), to: s.Logs}
				failed.readUnless(ctx, unmasked(s.Step.Workload.InitContainers, s.Step.Workload.Volumes))
			case log == nil || s.seen.down[pod.node]:
			case pod.result != nil:
				log.catchUp(ctx, pod.result.Lines)
			case !pod.gone:
				log.catchUp(ctx, 0)
			}
			return nil
		})
	}
	_ = reads.Wait() // none fails
	s.takeRecords()
	for _, pod := range s.seen.pods {
		if log := s.streams[pod.name]; log != nil && log.lines.Load() == 0 {
			s.seen.unread = append(s.seen.unread, pod.node)
		} else if log != nil && log.atEnd.Load() {
			s.seen.signedOff = append(s.seen.signedOff, pod.node)
		}
	}
}
