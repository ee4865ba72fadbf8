script: |
  url=https://api.example.test/items
  while [ "$url" != null ]; do
    curl -sSf -H "Authorization: Bearer $TOKEN" "$url" > page.json
    jq -r '.items[]' page.json
    url=$(jq -r .next page.json)
  done
environment: {TOKEN: made-up-token-value}
secret_aliases: [TOKEN]
replay:
  http:
    - {host: api.example.test, path: /items, query: {page: 2}, json: {items: [nut], next: null}}
    - host: api.example.test
      path: /items
      json: {items: [bolt], next: "https://api.example.test/items?page=2"}
