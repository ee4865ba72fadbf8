description: A WebSocket client subscribes, and prints prices until the server closes
interpreter: /usr/bin/python3
script: |
  import asyncio, websockets

  async def main():
      async with websockets.connect("{{websocket_url}}") as server:
          print(await server.recv())
          await server.send("subscribe tea")
          async for message in server:
              print(message)
      print("closed with", server.close_code)

  asyncio.run(main())
replay:
  websocket_connections:
    - messages:
        - {data: hello}
        - {expect: "^subscribe "}
        - {data: tea 3.20}
        - {data: tea 3.25, delay_ms: 20}
      close_code: 1000
