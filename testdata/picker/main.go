// Command picker is a small Bubble Tea program for procwit's tests to drive: a
// list that loads behind a spinner, and from which the user picks a fruit.
package main

import (
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
)

const (
	highlight   = "\x1b[1;35m"
	spinnerTurn = 30 * time.Millisecond
	spinnerSet  = `|/-\`
)

type turned struct{}

func turn() tea.Cmd { return tea.Tick(spinnerTurn, func(time.Time) tea.Msg { return turned{} }) }

type model struct {
	turns  int
	fruits []string
	cursor int
	width  int
	picked string
}

func (m model) Init() tea.Cmd { return turn() }

func (m model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case turned:
		if m.turns++; m.turns < len(spinnerSet) {
			return m, turn()
		}
		m.fruits = []string{"apple", "banana", "cherry", "damson", "elderberry"}
	case tea.WindowSizeMsg:
		m.width = msg.Width
	case tea.KeyPressMsg:
		return m.press(msg.String())
	}
	return m, nil
}

func (m model) press(key string) (tea.Model, tea.Cmd) {
	switch {
	case key == "q" || key == "ctrl+c":
		return m, tea.Quit
	case m.fruits == nil:
	case key == "j" || key == "down":
		m.cursor = min(m.cursor+1, len(m.fruits)-1)
	case key == "k" || key == "up":
		m.cursor = max(m.cursor-1, 0)
	case key == "enter":
		m.picked = m.fruits[m.cursor]
		return m, tea.Quit
	}
	return m, nil
}

func (m model) View() tea.View {
	var text strings.Builder
	if m.fruits == nil {
		fmt.Fprintf(&text, "%c loading", spinnerSet[m.turns])
	} else {
		fmt.Fprintf(&text, "Pick a fruit (%d columns)\n\n", m.width)
	}
	for i, fruit := range m.fruits {
		if i == m.cursor {
			text.WriteString(highlight + "> " + fruit + "\x1b[m\n")
		} else {
			text.WriteString("  " + fruit + "\n")
		}
	}
	view := tea.NewView(text.String())
	view.AltScreen = true
	return view
}

func main() {
	final, err := tea.NewProgram(model{}).Run()
	if err != nil {
		log.Fatal(err)
	}
	picked := final.(model).picked
	if picked == "" {
		os.Exit(1)
	}
	fmt.Println("picked", picked)
	if err := os.WriteFile("fruit.txt", []byte(picked+"\n"), 0o644); err != nil {
		log.Fatal(err)
	}
}
