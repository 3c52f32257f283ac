package cli

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// shellWord quotes an argument for a command that the user is to copy.
func shellWord(word string) string {
	quoted, _ := syntax.Quote(word, syntax.LangBash) // refuses only NUL, which no argument holds
	return quoted
}

// shellPath also keeps a file's name from being read as a flag.
func shellPath(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return shellWord(path)
}
