# A prompt, an answer and a file. It needs only sh.
# There is no `expect`, so hello.golden says what must happen.
run: |
  printf 'Your name: '
  read -r name
  echo "Hello, $name!" | tee greeting.txt
steps:
  - wait: "Your name:"
  - line: Ada
