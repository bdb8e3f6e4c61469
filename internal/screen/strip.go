package screen

import "bytes"

// A Stripper removes escape sequences from a stream, wherever its writes
// split them. Control characters stay. The zero value is ready.
type Stripper struct {
	parser parser
}

// Append appends p, without escape sequences, to dst.
func (s *Stripper) Append(dst, p []byte) []byte {
	for len(p) > 0 {
		if s.parser.state == ground {
			text := bytes.IndexByte(p, esc)
			if text < 0 {
				return append(dst, p...)
			}
			dst, p = append(dst, p[:text]...), p[text:]
		}
		n, action := s.parser.feed(p)
		if p = p[n:]; action == doControl {
			dst = append(dst, s.parser.final)
		}
	}
	return dst
}
