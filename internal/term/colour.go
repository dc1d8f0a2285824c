package term

// Colour is an ANSI text attribute.
type Colour string

// The colours that ctrldev uses.
const (
	Bold   Colour = "1"
	Dim    Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
	Cyan   Colour = "36"
)

// Palette says whether a stream takes colour.
type Palette bool

// Paint returns text in colour, or unchanged if the stream takes none.
func (p Palette) Paint(colour Colour, text string) string {
	if !p || text == "" {
		return text
	}
	return "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
}
