// Package bench holds the benchmarks of generate's speed targets. Each reports a ratio measured in one run, and fails past its target.
package bench
