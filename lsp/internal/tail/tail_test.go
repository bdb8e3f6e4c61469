package tail

import "testing"

func TestOnlyWholeWordsAreKept(t *testing.T) {
	for written, want := range map[string]string{
		"short": "short", "an old line\nnew one\n": "new one\n", "a long secret and more": "and more", "one-unbroken-very-long-secret": "",
	} {
		buffer := New(10)
		for i := range len(written) {
			_, _ = buffer.Write([]byte{written[i]})
		}
		if got := buffer.String(); got != want {
			t.Errorf("of %q it keeps %q, want %q", written, got, want)
		}
	}
}
