package screen

// selectGraphics performs SGR, which sets the pen.
func (t *Terminal) selectGraphics() {
	params, colons := t.parser.list(), t.parser.colons
	for i := 0; i < len(params); i++ {
		code, first := params[i], i+1
		for i+1 < len(params) && colons&(1<<(i+1)) != 0 {
			i++
		}
		parts := params[first : i+1]
		switch {
		case code == 38 || code == 48 || code == 58:
			color, used := extendedColor(parts, params[first:])
			i += used
			t.setColor(code, color)
		case code == 4 && len(parts) > 0:
			t.setAttrs(Underlined, Attrs(min(parts[0], 5))<<underlineShift)
		default:
			t.setGraphic(code)
		}
	}
}

// extendedColor reads "5;N" or "2;R;G;B" from parts, where colons joined them,
// or else from the parameters that follow, and says how many of those it used.
func extendedColor(parts, following []int) (color Color, used int) {
	values := parts
	if len(parts) == 0 {
		values = following
	}
	switch {
	case len(values) >= 2 && values[0] == 5:
		color, used = indexedColor|Color(values[1]&0xff), 2
	case len(values) >= 4 && values[0] == 2:
		if len(parts) > 4 {
			values = values[1:] // the standard form names a colour space first
		}
		color, used = rgbColor|Color(values[1]&0xff<<16|values[2]&0xff<<8|values[3]&0xff), 4
	default:
		used = len(values)
	}
	if len(parts) > 0 {
		return color, 0
	}
	return color, used
}

// attrChanges gives, for the codes that have one, the attributes to clear and to set.
var attrChanges = [...]struct{ clear, set Attrs }{
	1: {set: Bold}, 2: {set: Dim}, 3: {set: Italic}, 4: {Underlined, 1 << underlineShift},
	5: {set: Blink}, 6: {set: Blink}, 7: {set: Inverse}, 8: {set: Hidden}, 9: {set: Strike},
	21: {Underlined, 2 << underlineShift}, 22: {clear: Bold | Dim}, 23: {clear: Italic}, 24: {clear: Underlined},
	25: {clear: Blink}, 27: {clear: Inverse}, 28: {clear: Hidden}, 29: {clear: Strike},
	53: {set: Overline}, 55: {clear: Overline},
}

func (t *Terminal) setGraphic(code int) {
	switch {
	case code == 0:
		t.pen.look = 0
		if t.pen.extra != 0 {
			t.setColor(58, 0) // a hyperlink outlasts the reset
		}
	case code >= 30 && code <= 37, code >= 40 && code <= 47:
		t.setColor(code/10*10+8, indexedColor|Color(code%10))
	case code >= 90 && code <= 97, code >= 100 && code <= 107:
		t.setColor(code/10*10-52, indexedColor|Color(8+code%10))
	case code == 39 || code == 49 || code == 59:
		t.setColor(code-1, 0)
	case code < len(attrChanges):
		t.setAttrs(attrChanges[code].clear, attrChanges[code].set)
	}
}

func (t *Terminal) setAttrs(remove, add Attrs) {
	t.pen.look = t.pen.look&^(look(remove)<<attrShift) | look(add)<<attrShift
}

// setColor sets the colour of the text (38), the background (48) or the underline (58).
func (t *Terminal) setColor(code int, color Color) {
	switch code {
	case 38:
		t.pen.look = t.pen.look&^foregroundMask | look(color)
	case 48:
		t.pen.look = t.pen.look&^backgroundMask | look(color)<<colorBits
	default:
		t.pen.extra = t.internExtra(extra{link: t.extras.get(t.pen.extra).link, underline: color})
	}
}
