// Package kube calls the Kubernetes API in a way that outlasts an outage.
package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// callTimeout ends a call whose connection died in silence.
	callTimeout = 30 * time.Second
	firstPause  = 200 * time.Millisecond
	longPause   = 3 * time.Second
	// A restarted API server refuses everyone until it has loaded its RBAC rules.
	refusalsAfterOutage = 5
)

// Patience bounds how long one call is retried, whatever its context allows.
const Patience = 2 * time.Minute

// Call repeats a call until the server gives a definite answer or the context ends.
func Call[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	pauses := wait.Backoff{Duration: firstPause, Factor: 2, Jitter: 0.3, Steps: 10, Cap: longPause}
	refusalsLeft := 0
	var outage error
	for {
		callCtx, done := context.WithTimeout(ctx, callTimeout)
		value, err := call(callCtx)
		done()
		switch {
		case err == nil:
			return value, nil
		case transient(err):
			refusalsLeft = refusalsAfterOutage
		case refusalsLeft > 0 && (apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err)):
			refusalsLeft--
		default:
			return value, err
		}
		if ctx.Err() == nil || outage == nil { // a call that was only cut short says less than the failure before it
			outage = err
		}
		if !Pause(ctx, pauses.Step()) {
			return value, fmt.Errorf("no answer from the API server: %w", outage)
		}
	}
}

// Do is Call for a call with no result.
func Do(ctx context.Context, call func(context.Context) error) error {
	_, err := Call(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, call(ctx) })
	return err
}

// Create is Do for an object whose name is the caller's alone, so that finding it there means an earlier try got through.
func Create[T any](ctx context.Context, create func(context.Context) (T, error)) error {
	_, err := Call(ctx, create)
	return utilerrors.FilterOut(err, apierrors.IsAlreadyExists)
}

// Delete is Do for an object that may already be gone.
func Delete(ctx context.Context, remove func(context.Context) error) error {
	return utilerrors.FilterOut(Do(ctx, remove), apierrors.IsNotFound)
}

// Within stops waiting for a call that takes no context, as the discovery client's do not.
func Within[T any](ctx context.Context, call func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// Pause sleeps, and reports whether the context outlived the sleep.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func transient(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return true
	}
	// Creations that race for one quota conflict over its status.
	if details := status.Status().Details; apierrors.IsConflict(err) && details != nil && details.Kind == "resourcequotas" {
		return true
	}
	code := status.Status().Code
	return code >= http.StatusInternalServerError || code == http.StatusTooManyRequests
}
