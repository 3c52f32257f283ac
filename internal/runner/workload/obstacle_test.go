package workload

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhichObstaclesLast(t *testing.T) {
	const pull = `ErrImagePull|failed to pull and unpack image "r.test/a:1": `
	const resolve = pull + `failed to resolve reference "r.test/a:1": `
	for said, lasting := range map[string]bool{
		resolve + `r.test/a:1: not found`: true,
		resolve + `pull access denied, repository does not exist or may require authorization`:                  true,
		resolve + `failed to authorize: failed to fetch anonymous token: unexpected status: 403 Forbidden`:      true,
		resolve + `dial tcp: lookup r.test: no such host`:                                                       true,
		pull + `no match for platform in manifest: not found`:                                                   true,
		`ErrImagePull|reading manifest 1 in r.test/a: manifest unknown`:                                         true,
		`ImagePullBackOff|Back-off pulling image "a": ErrImagePull: unauthorized: authentication required`:      true,
		`InvalidImageName|couldn't parse image name "A"`:                                                        true,
		`ErrImageNeverPull|Container image "a" is not present with pull policy of Never`:                        true,
		`CreateContainerConfigError|configmap "a" not found`:                                                    true,
		`CreateContainerConfigError|couldn't find key a in Secret n/b`:                                          true,
		`CreateContainerConfigError|container has runAsNonRoot and image will run as root`:                      true,
		`FailedMount|MountVolume.SetUp failed for volume "v" : references non-existent secret key: a`:           true,
		`FailedMount|MountVolume.SetUp failed for volume "v" : configmap references non-existent config key: a`: true,
		`Unschedulable|0/4 nodes are available: persistentvolumeclaim "a" not found.`:                           true,
		`FailedCreate|error looking up service account n/a: serviceaccount "a" not found`:                       true,

		resolve + `dial tcp 192.0.2.1:443: i/o timeout`:                                               false,
		resolve + `dial tcp 192.0.2.1:443: connect: connection refused`:                               false,
		resolve + `unexpected status: 503 Service Unavailable`:                                        false,
		resolve + `429 Too Many Requests - Server message: toomanyrequests: denied`:                   false,
		pull + `failed to copy: httpReadSeeker: failed open: 403 Forbidden`:                           false,
		pull + `failed to extract layer sha256:1: content digest sha256:2: not found`:                 false,
		`ErrImagePull|pull QPS exceeded`:                                                              false,
		`ImagePullBackOff|Back-off pulling image "a"`:                                                 false,
		`CreateContainerConfigError|failed to sync secret cache: timed out waiting for the condition`: false,
		`FailedMount|MountVolume.SetUp failed for volume "seatrial-key" : secret "st-gang" not found`: false,
		`Unschedulable|0/4 nodes are available: 4 Insufficient nvidia.com/gpu.`:                       false,
		`FailedCreate|exceeded quota: gpus`:                                                           false,
	} {
		reason, message, _ := strings.Cut(said, "|")
		assert.Equal(t, lasting, obstacleOf(reason, message, "st-gang").lasting, said)
	}
}
