//go:build !linux

package host

import "io"

func run(string, []string, io.Writer) error { return unfitf("these checks run only on Linux") }
