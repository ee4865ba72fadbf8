description: curl gets a 503, tries again, and then posts to a host by name
shell:
  - curl -fs {{http_url}}/v1/items
  - curl -fs {{http_url}}/v1/items
  - >-
    curl -sS https://api.example.test/v1/items -H "Authorization: Bearer $API_TOKEN"
    -H 'Content-Type: application/json' -d '{"name": "tea", "count": 2}'
environment: {API_TOKEN: made-up-token}
secret_aliases: [API_TOKEN]
replay:
  http:
    - {path: /v1/items, status: 503}
    - {path: /v1/items, json: {items: []}}
    - method: POST
      host: api.example.test
      path: /v1/items
      request_json: {name: tea}
      status: 201
      json: {id: 7}
