name: bash completes commands, flags and their values
run: [bash, --norc]
env: {PS1: "$ "}
files:
  # The one function that the script needs from the bash-completion package.
  setup: |
    _get_comp_words_by_ref() { words=("${COMP_WORDS[@]}") cword=$COMP_CWORD cur=${COMP_WORDS[cword]} prev=${COMP_WORDS[cword-1]}; }
    eval "$(procwit completion bash)"
steps:
  - line: . ./setup
  - type: procwit versu
  - press: Tab
  - wait: {screen: procwit versus}
  - type: --norm
  - press: Tab
  - wait: {screen: --normalize}
  - type: dura
  - press: Tab
  - wait: {screen: procwit versus --normalize durations}
  - press: Ctrl+U
  - line: exit 0
expect: {exit: 0}
