package yamltree

// fewFields are searched faster than they are indexed.
const fewFields = 32

// fieldSet builds the fields of a mapping, in linear time however many they are.
type fieldSet struct {
	fields []Field
	places map[string]int
}

func (s *fieldSet) add(field Field) { s.fields = append(s.fields, field) }

// index returns -1 for a key that is not there.
func (s *fieldSet) index(key string) int {
	if len(s.fields) <= fewFields {
		return indexOf(s.fields, key)
	}
	if s.places == nil {
		s.places = map[string]int{}
	}
	for i := len(s.places); i < len(s.fields); i++ {
		s.places[s.fields[i].Key] = i
	}
	if i, found := s.places[key]; found {
		return i
	}
	return -1
}
