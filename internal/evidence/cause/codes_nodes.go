package cause

// What a Node object shows.
var (
	NodeNotReady = define("node-not-ready", Hardware, Reboot,
		"A node that is neither cordoned nor quarantined has been NotReady for ten minutes.", "reboot the node and check its kubelet, or cordon it")
	NodeRecentlyUnready = define("node-recently-unready", Unknown, Retest,
		"A node is NotReady, but not for long, or is cordoned or quarantined too.", "test it again once it is Ready")
	GPUsNotOffered = define("gpus-not-offered", Unknown, Investigate,
		"A node offers none of its GPUs to Kubernetes.", "check the driver and the device plugin's pod on the node")
	GPUsNotAsAsked = define("gpus-not-as-asked", Setup, FixSetup,
		"The nodes do not offer whole GPUs as the recipe asks for them: MIG, sharing, DRA or another count.", "change the node or the setting that the detail names")
	OtherGPU = define("other-gpu", Setup, FixSetup,
		"A node's labels name another GPU type than the recipe's, or none.", "narrow target.nodeSelector, or set gpu")
	OutsideFabric = define("outside-fabric", Hardware, InspectLink,
		"A node has not joined its rack's NVLink fabric.", "check the node's NVLink cartridge and IMEX, and the rack's fabric manager")
	RackUnknown = define("rack-unknown", Setup, FixSetup,
		"A node lacks the label that `target.rackLabel` names.", "label the node")
	NodeCordoned = define("node-cordoned", Setup, Retest,
		"A node is cordoned.", "test it with include-cordoned=true")
	NodeSidelined = define("node-sidelined", Setup, Retest,
		"A bad node that is out of service is kept out of a nightly run's rack and fleet checks.", "repair it, and retest it by name")
	NodeTainted = define("node-tainted", Setup, FixSetup,
		"A node has a taint that a check's pods do not tolerate.", "remove the taint once the node is fit to test, or if it only marks a pool, add it to the check's tolerations")
	NodeBusy = define("node-busy", Setup, Retest,
		"Other work holds a node's GPUs, or has preempted the check.", "test it once it is free")
	NodeGone = define("node-gone", Unknown, Retest,
		"A node left the cluster during the run.", "test it when it is back")
	GPUsReplaced = define("gpus-replaced", Unknown, Retest,
		"A node's GPU serials changed during the run.", "test the node in a new run")
	NodeReplaced = define("node-replaced", Unknown, Retest,
		"Other hardware took a node's name during the run.", "test the new node")
)
