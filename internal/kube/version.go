package kube

import (
	"context"
	"fmt"

	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
)

// Oldest is the first Kubernetes with sidecar containers, and with a Job's backoffLimitPerIndex. An older one drops both in silence.
const Oldest = "1.29"

// Version returns the server's release, and whether that is older than Oldest.
func (c *Cluster) Version(ctx context.Context) (release string, tooOld bool, err error) {
	info, err := Call(ctx, func(ctx context.Context) (*version.Info, error) { return Within(ctx, c.Discovery().ServerVersion) })
	if err != nil {
		return "", false, fmt.Errorf("reading the version of Kubernetes: %w", err)
	}
	// A build from source calls itself 0.0.
	parsed, err := utilversion.ParseGeneric(info.GitVersion)
	return info.GitVersion, err == nil && parsed.Major() > 0 && parsed.LessThan(utilversion.MustParseGeneric(Oldest)), nil
}
