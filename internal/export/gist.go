package export

import (
	"path"
	"slices"
	"strings"

	"github.com/procwit/procwit/internal/report"
)

// gists returns, for each process, the few arguments that tell it from others
// that run the same program: of a compiler's hundred, the package or the file.
// A gist is empty where the arguments as they are do that.
func gists(summary *report.Summary) []string {
	const manyRuns, mostWords = 4, 4
	type use struct{ program, word string }
	runs, uses := map[string]int{}, map[use]int{}
	words := make([][]string, len(summary.Processes))
	for i := range summary.Processes {
		p := &summary.Processes[i]
		runs[p.Program()]++
		words[i] = tellingWords(p.Argv, string(summary.Folders.Temp))
		for _, word := range slices.Compact(slices.Sorted(slices.Values(words[i]))) {
			uses[use{p.Program(), word}]++
		}
	}
	all := make([]string, len(words))
	for i := range summary.Processes {
		if program := summary.Processes[i].Program(); runs[program] >= manyRuns {
			rare := slices.DeleteFunc(words[i], func(word string) bool { return 2*uses[use{program, word}] > runs[program] })
			all[i] = report.Safe(report.Truncate(strings.Join(rare[:min(len(rare), mostWords)], " "), 60))
		}
	}
	return all
}

// tellingWords leaves out options, scratch files and digests, and the folders of absolute paths.
func tellingWords(argv []string, temp string) (words []string) {
	for _, word := range argv[min(1, len(argv)):] {
		switch {
		case strings.HasPrefix(word, "-"), temp != "" && strings.HasPrefix(word, temp+"/"), isDigest(word):
		case path.IsAbs(word):
			words = append(words, path.Base(word))
		default:
			words = append(words, word)
		}
	}
	return words
}

// isDigest takes a long word for one if it changes between digits and cases as no name does.
func isDigest(word string) bool {
	changes := 0
	for i := 1; i < len(word); i++ {
		if word[i]>>5 != word[i-1]>>5 { // digits, capitals and small letters each have a block of 32 in ASCII
			changes++
		}
	}
	return len(word) >= 20 && 3*changes > len(word)
}
