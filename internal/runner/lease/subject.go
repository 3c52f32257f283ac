package lease

// Subject names what to hold in order to test a node: its rack, by the clique, which is the same in every recipe.
// Without cliques, groups differ from run to run, so each node is a subject of its own.
func Subject(clique, node string) string {
	if clique == "" {
		return "node " + node
	}
	return "rack " + clique
}
