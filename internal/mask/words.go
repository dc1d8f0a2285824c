package mask

// Words masks the words of a command line, also a credential that follows its flag as a word of its own.
func (m *Masker) Words(words []string) []string {
	items := make([]any, len(words))
	for i, word := range words {
		items[i] = word
	}
	m.Value("", items)
	masked := make([]string, len(words))
	for i, item := range items {
		masked[i], _ = item.(string)
	}
	return masked
}
