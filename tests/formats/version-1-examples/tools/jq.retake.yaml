description: One input and three filters, with standard output and the exit code of each.
stdio: pipes
stdin: '{"items": [{"name": "bolt", "count": 40}, {"name": "nut", "count": 2}]}'
cases:
  names:
    command: jq -r .items[].name
  total:
    command: [jq, "[.items[].count] | add"]
  missing:
    command: jq -e .price
    expect: {exit_code: 1}
