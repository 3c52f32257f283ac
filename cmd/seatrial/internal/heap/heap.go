// Package heap puts off the first garbage collection, which most commands then never reach.
// It is a package so that it runs early: Kubernetes' packages fill the usual first heap before main starts.
package heap

import (
	"runtime"
	"runtime/debug"
)

// firstPercent scales the runtime's first goal of 4 MiB to 32 MiB.
const firstPercent = 800

func init() {
	usual := debug.SetGCPercent(firstPercent)
	// The first collection frees this object, and from then on a large input costs the memory that it always would.
	runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
