name: schema prints the JSON Schema of scenarios
run: [procwit, schema]
terminal: false
expect:
  stdout: ['"$schema": "https://json-schema.org/draft/2020-12/schema"', '"steps"', '"expect"']
  stderr: {equals: ""}
