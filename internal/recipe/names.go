package recipe

// Names is a list, of which a single item may be written by itself.
type Names []string

// DecodeShorthand reads one name. Empty text is none.
func (n *Names) DecodeShorthand(text string) error {
	if text != "" {
		*n = Names{text}
	}
	return nil
}
