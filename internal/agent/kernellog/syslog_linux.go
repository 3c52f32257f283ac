package kernellog

import (
	"fmt"
	"syscall"
)

// The actions of syslog(2). Neither takes anything out of the log.
const (
	readAll    = 3
	bufferSize = 10
)

// ring gives the kernel's ring buffer as it stands. Each call overwrites the result of the one before.
func ring() func() ([]byte, error) {
	var buffer []byte
	return func() ([]byte, error) {
		if buffer == nil {
			size, err := syscall.Klogctl(bufferSize, nil)
			if err != nil {
				return nil, fmt.Errorf("syslog(2): %w", err)
			}
			buffer = make([]byte, 2*size) // each line gains a priority and a timestamp
		}
		n, err := syscall.Klogctl(readAll, buffer)
		if err != nil {
			return nil, fmt.Errorf("syslog(2): %w", err)
		}
		return buffer[:n], nil
	}
}
