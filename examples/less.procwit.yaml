# Paging and searching. `repeat` presses a key until something is on the screen.
run: seq -f 'row %g' 200 > rows.txt && less rows.txt
terminal: 40x10
steps:
  - wait: {screen: row 9}
  - repeat:
      until: {screen: row 30}
      steps:
        - press: Space
  - line: /row 150
  - checkpoint: {name: found, when: {screen: row 155}}
  - press: q
expect:
  ran: less
