package capture

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// Text is a string that survives JSON even if it is not UTF-8. A byte that is
// not part of a character is written as the lone surrogate U+DC00 plus its
// value, the convention that Python calls surrogateescape.
type Text string

// Bytes is [Text] as a byte slice.
type Bytes []byte

// Argv is a list of strings that each survive JSON as [Text] does.
type Argv []string

// MarshalJSON implements [json.Marshaler].
func (t Text) MarshalJSON() ([]byte, error) { return appendQuoted(nil, []byte(t)), nil }

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Text) UnmarshalJSON(data []byte) error {
	text, err := appendUnquoted(nil, data)
	*t = Text(text)
	return err
}

// MarshalJSON implements [json.Marshaler].
func (b Bytes) MarshalJSON() ([]byte, error) { return appendQuoted(nil, b), nil }

// UnmarshalJSON implements [json.Unmarshaler].
func (b *Bytes) UnmarshalJSON(data []byte) (err error) {
	*b, err = appendUnquoted(nil, data)
	return err
}

// MarshalJSON implements [json.Marshaler].
func (a Argv) MarshalJSON() ([]byte, error) {
	out := []byte{'['}
	for i, word := range a {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendQuoted(out, []byte(word))
	}
	return append(out, ']'), nil
}

// UnmarshalJSON implements [json.Unmarshaler].
func (a *Argv) UnmarshalJSON(data []byte) error {
	var words []Text
	if err := json.Unmarshal(data, &words); err != nil {
		return err
	}
	*a = nil
	for _, word := range words {
		*a = append(*a, string(word))
	}
	return nil
}

const (
	hexDigits   = "0123456789abcdef"
	escapedByte = 0xdc00
)

var errBadString = errors.New("malformed JSON string")

// plainPrefix counts the leading bytes that JSON takes as they are. Floods of
// output spend their time here, so it tests eight bytes at once.
func plainPrefix(text []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	n := 0
	for ; n+8 <= len(text); n += 8 {
		word := binary.LittleEndian.Uint64(text[n:])
		if (word|(word-' '*ones)|((word^'"'*ones)-ones)|((word^'\\'*ones)-ones))&highs != 0 {
			break
		}
	}
	for n < len(text) && text[n] >= ' ' && text[n] < utf8.RuneSelf && text[n] != '"' && text[n] != '\\' {
		n++
	}
	return n
}

func appendQuoted(out, text []byte) []byte {
	out = append(out, '"')
	for {
		n := plainPrefix(text)
		out, text = append(out, text[:n]...), text[n:]
		if len(text) == 0 {
			return append(out, '"')
		}
		size := 1
		switch c := text[0]; {
		case c == '\n':
			out = append(out, '\\', 'n')
		case c == '\r':
			out = append(out, '\\', 'r')
		case c == '\t':
			out = append(out, '\\', 't')
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c < ' ':
			out = append(out, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		default:
			if _, size = utf8.DecodeRune(text); size == 1 {
				out = append(out, '\\', 'u', 'd', 'c', hexDigits[c>>4], hexDigits[c&15])
			} else {
				out = append(out, text[:size]...)
			}
		}
		text = text[size:]
	}
}

func appendUnquoted(out, quoted []byte) ([]byte, error) {
	if len(quoted) < 2 || quoted[0] != '"' || quoted[len(quoted)-1] != '"' {
		return nil, errBadString
	}
	rest := quoted[1 : len(quoted)-1]
	for {
		n := bytes.IndexByte(rest, '\\')
		if n < 0 {
			return append(out, rest...), nil
		}
		out, rest = append(out, rest[:n]...), rest[n:]
		if len(rest) < 2 {
			return nil, errBadString
		}
		if i := bytes.IndexByte([]byte(`nr"\t/bf`), rest[1]); i >= 0 {
			out, rest = append(out, "\n\r\"\\\t/\b\f"[i]), rest[2:]
			continue
		}
		code, ok := codeUnit(rest)
		if !ok {
			return nil, errBadString
		}
		rest = rest[len(`\u0000`):]
		if code >= escapedByte+utf8.RuneSelf && code <= escapedByte+0xff {
			out = append(out, byte(code))
			continue
		}
		if low, ok := codeUnit(rest); ok && utf16.IsSurrogate(code) {
			code, rest = utf16.DecodeRune(code, low), rest[len(`\u0000`):]
		}
		out = utf8.AppendRune(out, code)
	}
}

// codeUnit reads a leading \uXXXX.
func codeUnit(text []byte) (rune, bool) {
	if len(text) < len(`\u0000`) || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	code, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(code), err == nil
}
