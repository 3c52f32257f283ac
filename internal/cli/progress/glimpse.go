package progress

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/text"
)

// glimpseEvery is how often a log is read, and how long a step runs before that.
const glimpseEvery = 15 * time.Second

// Glimpse is the last line of a step's log. Only there does a runner say that it waits for a rack, a queue or a pod.
type Glimpse struct{ Place, Line string }

// waits keeps the line if it tells of a wait. Plain output has no room for the others.
func (g Glimpse) waits() []Note {
	if !strings.HasPrefix(g.Line, "waiting for ") {
		return nil
	}
	return []Note{{Key: g.Place + g.Line, Text: g.Place + ": " + g.Line}}
}

// tail is the line that was last read.
type tail struct {
	pod, line string
	read      time.Time
}

// of looks at the step that has run longest, so that it costs one call however large the fleet is. Without the right to read logs it is empty.
func (g *tail) of(ctx context.Context, cluster *kube.Cluster, p Progress) Glimpse {
	var longest Step
	var place string
	for _, row := range p.rows(p.Racks) {
		for _, step := range row.Steps {
			if step.State == Running && step.Took > longest.Took {
				longest, place = step, row.Name
			}
		}
	}
	if longest.Took < glimpseEvery {
		return Glimpse{}
	}
	if time.Since(g.read) >= glimpseEvery {
		ctx, cancel := context.WithTimeout(ctx, 3*tick)
		defer cancel()
		options := &corev1.PodLogOptions{Container: "main", TailLines: new(int64(1)), LimitBytes: new(int64(longestNote))}
		line, err := cluster.CoreV1().Pods(cluster.Namespace).GetLogs(longest.Pod, options).DoRaw(ctx)
		if *g = (tail{pod: longest.Pod, read: time.Now()}); err == nil {
			g.line = text.Line(string(line), longestNote)
		}
	}
	if g.pod != longest.Pod {
		return Glimpse{}
	}
	return Glimpse{place, g.line}
}
