package fleet

import "slices"

// mostLandmarks is enough that repairs never replace them all between two runs.
const mostLandmarks = 16

// Landmarks are the UIDs of a few of a cluster's nodes. No other cluster has them, and taking the lowest keeps them the same from run to run.
func Landmarks(nodes []Node) []string {
	uids := make([]string, len(nodes))
	for i, node := range nodes {
		uids[i] = node.UID
	}
	slices.Sort(uids)
	return slices.Clone(uids[:min(len(uids), mostLandmarks)])
}
