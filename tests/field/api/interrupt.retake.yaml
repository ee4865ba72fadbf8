command: curl -sN {{http_url}}/events
replay:
  http:
    - path: /events
      stream: [{event: first}, {event: second, hold: never}]
steps:
  - wait: first
  - press: Ctrl+C
expect: {signal: SIGINT}
