//go:build !linux

package kernellog

import "errors"

// ring lets the CLI, which imports the agent's types, build on every system.
func ring() func() ([]byte, error) {
	return func() ([]byte, error) { return nil, errors.ErrUnsupported }
}
