description: curl backs off for a minute and more against 503s, in milliseconds.
clock: 2020-01-01T00:00:00Z
random_seed: 1
script: |
  curl --silent --fail --retry 8 {{http_url}}/status
  date +%R
replay:
  http:
    - {path: /status, status: 503, max_calls: 7}
    - {path: /status, body: "up\n"}
