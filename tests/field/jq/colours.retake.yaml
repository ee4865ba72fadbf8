command: jq .
stdin: '{"item": "bolt", "gone": null}'
