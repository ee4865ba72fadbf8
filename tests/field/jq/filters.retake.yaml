files: {stock.json: '[{"item": "bolt", "count": 40}, {"item": "écrou", "count": 2}]'}
shell:
  - jq -c 'sort_by(.count)[0]' stock.json
  - jq -r '.[] | [.item, .count] | @csv' stock.json > stock.csv
  - jq -e 'any(.count > 99)' stock.json
