package screen

type modes struct {
	autowrap, insert, newline, cursorVisible, synchronizing bool

	applicationCursor, applicationKeypad, bracketedPaste, focusEvents bool
	otherKeys                                                         bool // xterm's modifyOtherKeys
	// These two hold the number of the mode in force, or 0.
	mouseTracking, mouseEncoding int
}

// Numbers of private modes.
const (
	modeOrigin        = 6
	modePressOnly     = 9
	modeAlternate     = 47
	modeMouse         = 1000
	modeMouseDrag     = 1002
	modeMouseMotion   = 1003
	modeMouseUTF8     = 1005
	modeMouseSGR      = 1006
	modeMouseURXVT    = 1015
	modeAlternateOnly = 1047
	modeSaveCursor    = 1048
	modeFullScreen    = 1049 // the alternate screen, with the cursor saved
)

// flag returns the switch for a mode that is no more than that, or nil.
func (t *Terminal) flag(private bool, mode int) *bool {
	if !private {
		mode = -mode
	}
	switch mode {
	case -4:
		return &t.insert
	case -20:
		return &t.newline
	case 1:
		return &t.applicationCursor
	case modeOrigin:
		return &t.origin
	case 7:
		return &t.autowrap
	case 25:
		return &t.cursorVisible
	case 66:
		return &t.applicationKeypad
	case 1004:
		return &t.focusEvents
	case 2004:
		return &t.bracketedPaste
	case 2026:
		return &t.synchronizing
	}
	return nil
}

// choice returns the setting for which a private mode is one of the values, or nil.
func (t *Terminal) choice(mode int) *int {
	switch mode {
	case modePressOnly, modeMouse, modeMouseDrag, modeMouseMotion:
		return &t.mouseTracking
	case modeMouseUTF8, modeMouseSGR, modeMouseURXVT:
		return &t.mouseEncoding
	}
	return nil
}

func isAlternate(mode int) bool {
	return mode == modeAlternate || mode == modeAlternateOnly || mode == modeFullScreen
}

func (t *Terminal) setModes(on bool) {
	private := t.parser.private != 0
	for _, mode := range t.parser.list() {
		if flag := t.flag(private, mode); flag != nil {
			*flag = on
		}
		if private {
			t.setPrivateMode(mode, on)
		}
	}
}

func (t *Terminal) setPrivateMode(mode int, on bool) {
	savesCursor := mode == modeSaveCursor || mode == modeFullScreen
	switch choice := t.choice(mode); {
	case choice != nil && on:
		*choice = mode
	case choice == &t.mouseTracking, choice != nil && *choice == mode:
		*choice = 0
	case mode == modeOrigin:
		t.moveTo(0, 0)
	case on:
		if savesCursor {
			t.grid.saved = t.cursor
		}
		if isAlternate(mode) {
			t.enterAlternate()
		}
	default:
		if isAlternate(mode) {
			t.leaveAlternate()
		}
		if savesCursor {
			t.restoreCursor()
		}
	}
}

func (t *Terminal) enterAlternate() {
	if t.AltScreen() {
		return
	}
	if len(t.alt.rows) != t.rows {
		t.alt.rows = blankRows(t.rows)
	}
	t.grid = &t.alt
	t.eraseRows(t.alt.rows)
}

func (t *Terminal) leaveAlternate() {
	t.giveFrame()
	t.grid = &t.main
}

// AltScreen reports whether the alternate screen is on show.
func (t *Terminal) AltScreen() bool { return t.grid == &t.alt }

// Synchronizing reports whether the program has begun a frame and not ended it (mode 2026).
func (t *Terminal) Synchronizing() bool { return t.synchronizing }

// CursorVisible reports whether the cursor is shown.
func (t *Terminal) CursorVisible() bool { return t.cursorVisible }
