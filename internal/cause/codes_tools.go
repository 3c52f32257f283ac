package cause

// What the output of a test tool shows.
var (
	NotStarted = define("not-started", Setup, FixSetup,
		"The command never started its work.", "correct the command or the image")
	EvidenceMissing = define("evidence-missing", Unknown, Investigate,
		"The log lacks something that a pass needs.", "read the log for why the tool stopped short")
	TooSlow = define("too-slow", Unknown, Investigate,
		"A speed is below its floor or its `expect`.", "check the clocks, power limit and links of the slow node")
	ExpectationUnmet = define("expectation-unmet", Unknown, Investigate,
		"A metric breaks a rule of `expect`.", "compare the value with the rule")
)
