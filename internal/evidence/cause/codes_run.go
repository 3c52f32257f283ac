package cause

// How a workload ended.
var (
	Crashed = define("crashed", Unknown, Investigate,
		"The command ended with an error.", "read the end of its log, and the node's kernel log")
	Hung = define("hung", Unknown, Investigate,
		"The command ran past its `timeout`, or stopped making steps.", "read where its log stops, and the node's kernel log")
	OutOfMemory = define("out-of-memory", Unknown, Investigate,
		"A process ran out of memory, on the node or under the recipe's own limit.", "find what holds the node's memory, or raise the check's limit")
	MemoryLimit = define("memory-limit", Setup, FixSetup,
		"A process ran out of memory under a limit that the namespace gave it.", "set resources.limits.memory in the recipe, or raise the LimitRange's max or the quota")
)

// How a node or rack compares with others.
var (
	Outlier = define("outlier", Unknown, Investigate,
		"A speed is too far below that of its peers or its baseline.", "compare its clocks, power limit and links with those of a peer")
	DiffersFromRack = define("differs-from-rack", Unknown, Investigate,
		"A version or a port differs from that of most of the rack.", "bring the node in line with its rack")
	RackDisagrees = define("rack-disagrees", Unknown, Investigate,
		"A version, a port or a computed result differs within a rack, and neither side has a majority.", "find which is right, and bring the other nodes in line")
)

// Why a check could not test. None is evidence of a fault.
var (
	PodRefused = define("pod-refused", Setup, FixSetup,
		"The cluster refused a check's pods.", "run `seatrial doctor` with the recipe")
	ImageNotPulled = define("image-not-pulled", Setup, FixSetup,
		"An image could not be pulled.", "check the image's name, its pull secret and the registry")
	ObjectMissing = define("object-missing", Setup, FixSetup,
		"A pod needs a Secret, a ConfigMap, a key of one, a volume claim or a ServiceAccount that does not exist.", "create it in the namespace, or correct its name in the recipe")
	PodNotStarted = define("pod-not-started", Unknown, Retest,
		"A pod did not start in time.", "read its events in the stored logs, and test again")
	NotAdmitted = define("not-admitted", Setup, Retest,
		"A check's Job waited in its Kueue queue for too much of its `startupTimeout`.", "test again when the queue has room, or raise its quota or the check's startupTimeout")
	QueueUnusable = define("queue-unusable", Setup, FixSetup,
		"A check's Kueue queue is missing or stopped, or cannot place its pods.", "correct the queue, or the recipe's label kueue.x-k8s.io/queue-name")
	PodLost = define("pod-lost", Unknown, Retest,
		"A pod was evicted or deleted, or lost its node or its peers.", "test again")
	CannotApply = define("cannot-apply", Setup, FixSetup,
		"A check's settings do not fit the nodes that it got.", "change the setting that the detail names")
	RunnerLost = define("runner-lost", Unknown, Retest,
		"A step's own pod ended before it stored a result.", "test again")
	ClusterError = define("cluster-error", Unknown, Retest,
		"The API server failed a call, or another run held the rack.", "test again")
	LogLost = define("log-lost", Unknown, Retest,
		"A check passed, but its log could not be kept.", "test again")
	Stopped = define("stopped", Unknown, Retest,
		"An operator stopped the run.", "test again")
	OutOfTime = define("out-of-time", Unknown, Retest,
		"A step or the workflow ran out of time.", "test again, with a longer limit if it recurs")
	DueBack = define("due-back", Setup, Retest,
		"The GPUs were due back at `schedule.finishBy`.", "test again, or start the schedule earlier")
	NotReached = define("not-reached", Unknown, Retest,
		"The run did not get to a check, or a check that it needs did not pass.", "deal with what came before it, and test again")
	TooFewNodes = define("too-few-nodes", Unknown, Retest,
		"Too few nodes or racks were fit to run a check.", "test again when more are")
	Skipped = define("skipped", Setup, Retest,
		"A check does not apply here.", "nothing, unless it should have run")
)
