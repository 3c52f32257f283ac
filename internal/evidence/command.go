package evidence

import (
	"path"
	"slices"
	"strings"
)

// FlagValues returns the words given to a program's flag, up to the next flag.
// It looks inside arguments too, so that a command wrapped in sh -c is understood.
func FlagValues(command []string, program, short, long string) []string {
	words := strings.Fields(strings.NewReplacer(`"`, "", "'", "", ";", " ; ", "\\\n", " ", "\n", " ; ").Replace(strings.Join(command, " ")))
	var values []string
	inProgram, collecting := false, false
	for _, word := range words {
		name, value, joined := strings.Cut(word, "=")
		switch {
		case strings.ContainsAny(word, ";&|<>"):
			inProgram, collecting = false, false
		case !inProgram:
			inProgram = strings.HasPrefix(path.Base(word), program)
		case name == long && joined:
			values, collecting = append(values, value), false
		case word == short || word == long:
			collecting = true
		case strings.HasPrefix(word, short):
			values, collecting = append(values, word[len(short):]), false
		case strings.HasPrefix(word, "-"):
			collecting = false
		case collecting:
			values = append(values, word)
		}
	}
	// What the shell will put in place of a variable is unknown here.
	return slices.DeleteFunc(values, func(value string) bool { return strings.Contains(value, "$") })
}
