package plan

// WardenClock holds the times of a run's warden, which watches for runner pods that no pod deadline can end.
type WardenClock struct {
	Interval Seconds // between two looks
	// DeadNode outlasts the restart of a kubelet, and the return of all of them after an outage.
	DeadNode Seconds
	// Unscheduled leaves an autoscaler time to add a node.
	Unscheduled Seconds
}

// WardenClockOf scales with the headroom's margin, which every runner knows.
func WardenClockOf(margin Seconds) WardenClock {
	return WardenClock{Interval: max(1, margin/4), DeadNode: 2 * margin, Unscheduled: 10 * margin}
}
