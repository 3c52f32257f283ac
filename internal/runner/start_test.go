package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/version"
	fakediscovery "k8s.io/client-go/discovery/fake"

	"github.com/seatrial/seatrial/internal/results"
)

func TestARunRefusesAKubernetesThatWouldDropItsJobsFields(t *testing.T) {
	staged(t, "\nchecks: [{name: burn, scope: node, command: [burn]}]", func(s *stage) {
		s.api.Typed.Discovery().(*fakediscovery.FakeDiscovery).FakedServerVersion = &version.Info{GitVersion: "v1.28.15"}
		s.is(s.submit(), results.RunError, "runs Kubernetes v1.28.15")
		assert.Empty(s.t, s.stored().Attempts)
	})
}
