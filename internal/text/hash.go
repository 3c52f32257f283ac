package text

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Hash stands for any list of texts in an object's name or a label's value.
func Hash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:6])
}
