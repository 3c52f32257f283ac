package host

import (
	"sync"
	"sync/atomic"
	"time"
)

// team has a channel to each of a socket's threads.
type team []chan func()

func (t team) stop() {
	for _, tasks := range t {
		close(tasks)
	}
}

// share has the threads take pieces of n elements as they are free, so that one whose CPU a daemon uses holds up no other.
func (t team) share(n int, work func(from, to int)) {
	const piece = 64 << 10
	var taken atomic.Int64
	var done sync.WaitGroup
	done.Add(len(t))
	for _, tasks := range t {
		tasks <- func() {
			defer done.Done()
			for from := int(taken.Add(piece)) - piece; from < n; from = int(taken.Add(piece)) - piece {
				work(from, min(from+piece, n))
			}
		}
	}
	done.Wait()
}

// arrays are those of STREAM's triad, a = b + scalar * c. They hold whole numbers, so every result is exact.
type arrays struct{ a, b, c []float64 }

func newArrays(memory []float64) arrays {
	n := len(memory) / 3
	return arrays{memory[:n], memory[n : 2*n], memory[2*n : 3*n]}
}

// inputs differ from one element to the next, so that a wrong address shows too.
func inputs(i int) (b, c float64) { return float64(i), float64(uint32(i) * 2654435761 >> 8) }

func (m arrays) fill(t team) {
	t.share(len(m.a), func(from, to int) {
		for i := from; i < to; i++ {
			m.a[i] = -1
			m.b[i], m.c[i] = inputs(i)
		}
	})
}

// run gives the speed of the best pass, as STREAM does, and the number of wrong values after the last.
func (m arrays) run(t team, duration time.Duration) (gbps float64, wrong int64) {
	var scalar float64
	for begun := time.Now(); scalar == 0 || time.Since(begun) < duration; {
		scalar++
		start := time.Now()
		t.share(len(m.a), func(from, to int) { triad(m.a[from:to], m.b[from:to], m.c[from:to], scalar) })
		gbps = max(gbps, 3*8*float64(len(m.a))/time.Since(start).Seconds()/1e9)
	}
	return gbps, m.countWrong(t, scalar)
}

func triad(a, b, c []float64, scalar float64) {
	b, c = b[:len(a)], c[:len(a)] // spares the loop its bounds checks
	for i := range a {
		a[i] = b[i] + scalar*c[i]
	}
}

func (m arrays) countWrong(t team, scalar float64) int64 {
	var wrong atomic.Int64
	t.share(len(m.a), func(from, to int) {
		for i := from; i < to; i++ {
			if b, c := inputs(i); m.a[i] != b+scalar*c || m.b[i] != b || m.c[i] != c {
				wrong.Add(1)
			}
		}
	})
	return wrong.Load()
}
