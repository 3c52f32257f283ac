package results

// Quarantine is what a run's verdict step did about the taints of faulty nodes.
type Quarantine struct {
	// Held are the faulty nodes that have the taint, whichever run set it.
	Held   []string `json:"quarantined,omitempty"`
	Lifted []string `json:"lifted,omitempty"`
	// Waiting are the nodes that keep the taint although no fault calls for one, as after a swap.
	Waiting []string `json:"waiting,omitempty"`
	// Withheld are the faulty nodes that got no taint, because Limit of the fleet's nodes have one.
	Withheld []string `json:"withheld,omitempty"`
	Limit    int      `json:"limit,omitempty"`
	Fleet    int      `json:"fleet,omitempty"`
	// Failures say what could not be done, and why.
	Failures []string `json:"failures,omitempty"`
}
