package cause

// What a Node object shows.
var (
	NodeNotReady = define("node-not-ready", Hardware, Reboot,
		"A node that is not cordoned has been NotReady for ten minutes.", "reboot the node and check its kubelet, or cordon it")
	NodeRecentlyUnready = define("node-recently-unready", Unknown, Retest,
		"A node is NotReady, but not for long, or is cordoned too.", "test it again once it is Ready")
	NodeCordoned = define("node-cordoned", Setup, Retest,
		"A node is cordoned.", "test it with include-cordoned=true")
	NodeBusy = define("node-busy", Setup, Retest,
		"Another pod holds a node's GPUs.", "test it once it is free")
	NodeGone = define("node-gone", Unknown, Retest,
		"A node left the cluster during the run.", "test it when it is back")
	NodeReplaced = define("node-replaced", Unknown, Retest,
		"Other hardware took a node's name during the run.", "test the new node")
)
