package normalize_test

import (
	"testing"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/normalize"
)

func TestBuiltInRules(t *testing.T) {
	for name, c := range map[string]struct{ covers, leaves []string }{
		"timestamps": {
			[]string{"2027-01-04T12:30:05Z", "2027-01-04 12:30:05,123", "2027-01-04T12:30:05.123456+05:30", "Mon Jan 4 12:30:05 2027", "Mon Jan  4 12:30:05 UTC 2027",
				"Mon, 04 Jan 2027 12:30:05 GMT", "04/Jan/2027", "04/Jan/2027:12:30:05 +0000", "12:30", "9:05 PM", "1799065805", "1799065805123"},
			[]string{"127.0.0.1:41293", "10.0.0.1:22", "main.go:17:99", "main.go:7:12:", "total=42", "3:1415", "1.2.3"},
		},
		"durations": {[]string{"5ms", "1.2 s", "1m30s", "3 seconds", "250µs"}, []string{"5 msgs", "3 sheep", "42"}},
		"uuids":     {[]string{"123e4567-e89b-12d3-a456-426614174000"}, []string{"123e4567"}},
		"addresses": {[]string{"0x7f3a9c0012f0"}, []string{"0xff"}},
	} {
		rule, err := normalize.NewRule(capture.Rule{Name: name})
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range c.covers {
			if got := rule.Replace("at "+text+".", "X"); got != "at X." {
				t.Errorf("%s leaves %q of %q", name, got, text)
			}
		}
		for _, text := range c.leaves {
			if got := rule.Replace(text, "X"); got != text {
				t.Errorf("%s makes %q of %q", name, got, text)
			}
		}
	}
}
