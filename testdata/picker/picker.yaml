run: [picker]
steps:
  - wait: {screen: Pick a fruit}
  - press: [j, j, j]
  - checkpoint: three down
  - resize: 60x12
  - checkpoint: {name: narrow, when: {screen: 60 columns}}
  - press: [Up, Enter]
expect:
  output: picked cherry
  files:
    fruit.txt: {equals: "cherry\n"}
