command: curl -s --max-time 30 {{http_url}}/slow
clock: 2020-01-01
replay:
  http:
    - {path: /slow, fault: stall}
expect: {exit_code: 28}
