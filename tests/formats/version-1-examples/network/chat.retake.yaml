description: The official Anthropic client streams a reply, with a snapshot in mid-stream
command: node {{scenario_dir}}/chat.cjs "Name two drinks."
environment:
  ANTHROPIC_BASE_URL: https://llm.example.test
  ANTHROPIC_API_KEY: made-up-key
secret_aliases: [ANTHROPIC_API_KEY]
replay:
  http:
    - method: POST
      host: llm.example.test
      path: /v1/messages
      request_json: {stream: true}
      stream:
        - name: message_start
          event: {type: message_start, message: {role: assistant, content: [], usage: {}}}
        - name: content_block_start
          event: {type: content_block_start, index: 0, content_block: {type: text, text: ""}}
        - name: content_block_delta
          event: {type: content_block_delta, index: 0, delta: {type: text_delta, text: Tea}}
        - name: content_block_delta
          event: {type: content_block_delta, index: 0, delta: {type: text_delta, text: " and milk."}}
          hold: rest
        - name: content_block_stop
          event: {type: content_block_stop, index: 0}
        - name: message_delta
          event: {type: message_delta, delta: {stop_reason: end_turn}, usage: {output_tokens: 4}}
        - name: message_stop
          event: {type: message_stop}
steps:
  - wait: Tea
  - snapshot: mid-stream
  - release: rest
  - wait: {exit: true}
