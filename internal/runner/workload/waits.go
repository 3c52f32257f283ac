package workload

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	waitCheck = 10 * time.Second
	// lastingAfter gives the kubelet a few more tries, and a controller time to make a Secret that setup has asked for.
	lastingAfter = 40 * time.Second
)

// waits says why an attempt's pods have not started, and ends the gangs that waiting cannot help.
type waits struct {
	*Attempt
	mu    sync.Mutex
	gangs map[string]*waitingGang

	turn int
	said map[string]bool
	// gaveUp and anyStarted spare the gangs that queue under maxConcurrent a wait each.
	gaveUp, anyStarted bool
}

type waitingGang struct {
	*gang
	created, blockedSince time.Time
	hopeless              chan obstacle
}

// waiter is a pod that has not started, or a gang that has no pods.
type waiter struct {
	podState
	of *waitingGang
	// pulling says that the kubelet is trying the image again.
	pulling bool
}

// add follows a gang until remove. The channel gives the obstacle for which to give up.
func (w *waits) add(g *gang) <-chan obstacle {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.gangs[g.name] = &waitingGang{gang: g, created: time.Now(), hopeless: make(chan obstacle, 1)}
	return w.gangs[g.name].hopeless
}

func (w *waits) remove(g *gang) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.gangs, g.name)
}

func (w *waits) follow(ctx context.Context) {
	turns := time.NewTicker(waitCheck)
	defer turns.Stop()
	for {
		select {
		case <-turns.C:
			w.look(ctx)
		case <-ctx.Done():
			return
		}
	}
}

func (w *waits) look(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, waitCheck/2)
	defer cancel()
	waiters := w.waiters()
	w.turn++
	// Without the events nothing is given up: the watch may be behind too, and startupTimeout still ends the wait.
	err := cmp.Or(w.explainAbsent(ctx, waiters), w.explainSilent(ctx, waiters), w.confirmPulls(ctx, waiters))
	w.explainQueued(ctx, waiters)
	w.tell(waiters)
	if err == nil && !w.OutwaitsRefusal {
		w.giveUp(waiters)
	}
}

func (w *waits) waiters() (waiters []*waiter) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(w.gangs)) {
		g, pods := w.gangs[name], w.pods.of(name)
		if len(pods) == 0 {
			pods = []podState{{}}
		}
		for _, pod := range pods {
			w.anyStarted = w.anyStarted || pod.started
			if !pod.started && !pod.ended && time.Since(g.created) >= waitCheck/2 {
				waiters = append(waiters, &waiter{podState: pod, of: g})
			}
		}
	}
	return waiters
}

func those(waiters []*waiter, wanted func(*waiter) bool) []*waiter {
	return slices.DeleteFunc(slices.Clone(waiters), func(each *waiter) bool { return !wanted(each) })
}

// explainAbsent finds why Jobs have no pods.
func (w *waits) explainAbsent(ctx context.Context, waiters []*waiter) error {
	absent := those(waiters, func(each *waiter) bool { return each.name == "" })
	if len(absent) == 0 {
		return nil
	}
	err := w.warnings.follow(ctx)
	for _, each := range absent {
		each.waiting = noPodsYet
		// A gang that is refused may be made again under its name.
		if event, found := w.warnings.refusalOf(each.of.name); found && event.InvolvedObject.UID == each.of.jobUID {
			each.waiting = refusalOf(event.Message, each.of.name)
		}
	}
	return err
}

// explainSilent finds what holds up the pods whose status does not say, such as a volume.
func (w *waits) explainSilent(ctx context.Context, waiters []*waiter) error {
	silent := those(waiters, func(each *waiter) bool { return each.name != "" && each.waiting.words == "" })
	if len(silent) == 0 {
		return nil
	}
	err := w.warnings.follow(ctx)
	for _, each := range silent {
		each.waiting = obstacleIn(w.warnings.about(each.name), each.of.name)
		if each.node == "" {
			// A pod whose ComputeDomain has no claim template yet is never tried, and only an event tells.
			each.waiting = obstacle{words: because("no scheduler has placed the pod", each.waiting.words)}
		} else if each.waiting.words == "" || (each.waiting.lasting && each.mounted) {
			each.waiting = obstacle{words: "the kubelet is pulling an image or starting a container"}
		}
	}
	blocked := those(silent, func(each *waiter) bool { return each.waiting.lasting })
	if len(blocked) == 0 || err != nil {
		return err
	}
	// Only the events that are no warnings show a cure. The gangs differ only in their nodes, so one pod's will do.
	events, err := w.eventsOf(ctx, blocked[0])
	if found := obstacleIn(events, blocked[0].of.name); err == nil && !found.lasting {
		for _, each := range blocked {
			each.waiting = found
		}
	}
	return err
}

// confirmPulls keeps waiting for a registry that refused at first, and now serves a large image.
func (w *waits) confirmPulls(ctx context.Context, waiters []*waiter) error {
	refused := those(waiters, func(each *waiter) bool { return each.waiting.lasting && each.waiting.code == cause.ImageNotPulled })
	if len(refused) == 0 {
		return nil
	}
	events, err := w.eventsOf(ctx, refused[w.turn%len(refused)])
	for _, each := range refused {
		each.pulling = pullsAgain(events)
	}
	return err
}

func (w *waits) eventsOf(ctx context.Context, pod *waiter) ([]corev1.Event, error) {
	return Events(ctx, w.Cluster, "involvedObject.name="+pod.name, func(event *corev1.Event) bool { return event.InvolvedObject.Name == pod.name })
}

// particulars are the names, addresses and counts by which one reason differs from pod to pod and from try to try.
var particulars = regexp.MustCompile(`[\w.-]*\d[\w.-]*`)

// tell says each reason once, for as long as anything waits.
func (w *waits) tell(waiters []*waiter) {
	if len(waiters) == 0 {
		clear(w.said)
	}
	var places text.Groups[string]
	words := map[string]string{}
	for _, each := range waiters {
		reason := particulars.ReplaceAllString(each.waiting.words, "")
		words[reason] = each.waiting.words
		places.Add(reason, cmp.Or(each.node, each.name))
	}
	for reason, pods := range places.All() {
		if w.said[reason] {
			continue
		}
		w.said[reason] = true
		who := text.Count(len(pods), "pod")
		if pods[0] == "" {
			who = text.Count(len(pods), "Job")
		} else if _, placed := w.RackOf[pods[0]]; placed {
			who += " on " + text.Some(slices.Sorted(slices.Values(pods)), 3)
		}
		w.Say("waiting for %s: %s", who, text.Line(words[reason], 1000))
	}
}

func (w *waits) giveUp(waiters []*waiter) {
	patience := lastingAfter
	if w.gaveUp && !w.anyStarted {
		patience = 0
	}
	for _, pods := range text.Stretches(waiters, func(a, b *waiter) bool { return a.of == b.of }) {
		g, blocked := pods[0].of, those(pods, func(each *waiter) bool { return each.waiting.lasting })
		if len(blocked) == 0 {
			g.blockedSince = time.Time{}
			continue
		}
		g.blockedSince = cmp.Or(g.blockedSince, time.Now())
		switch first := blocked[0]; {
		case first.waiting.code == cause.PodRefused:
			offer(g.hopeless, first.waiting)
		case !first.pulling && time.Since(g.blockedSince).Round(waitCheck) >= patience:
			w.gaveUp = true
			offer(g.hopeless, first.waiting)
		}
	}
}
