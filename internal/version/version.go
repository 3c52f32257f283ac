// Package version names the release, which is also the tag of its runner image and the version of its chart.
package version

// Version is a variable so that a release build can set it with -ldflags.
var Version = "0.1.0"
