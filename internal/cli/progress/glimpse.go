package progress

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/text"
)

// glimpseEvery is how often a log is read, and how long a step runs before that.
const glimpseEvery = 15 * time.Second

// glimpse is the last line of a step's log. Only there does a runner say that it waits for a rack, a queue or an image.
type glimpse struct {
	pod, line string
	read      time.Time
}

// of looks at the step that has run longest, so that it costs one call however large the fleet is. Without the right to read logs it is empty.
func (g *glimpse) of(ctx context.Context, cluster *kube.Cluster, p Progress) string {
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
		return ""
	}
	if time.Since(g.read) >= glimpseEvery {
		ctx, cancel := context.WithTimeout(ctx, 3*tick)
		defer cancel()
		options := &corev1.PodLogOptions{Container: "main", TailLines: new(int64(1)), LimitBytes: new(int64(longestNote))}
		line, err := cluster.CoreV1().Pods(cluster.Namespace).GetLogs(longest.Pod, options).DoRaw(ctx)
		if *g = (glimpse{pod: longest.Pod, read: time.Now()}); err == nil {
			g.line = text.Line(string(line), longestNote)
		}
	}
	if g.line == "" || g.pod != longest.Pod {
		return ""
	}
	return "log of " + shortened(place) + ": " + g.line
}
