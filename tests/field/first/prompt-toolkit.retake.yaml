description: A prompt on asyncio, whose completions come from a thread
command: /usr/bin/python3 app.py
files:
  app.py: |
    import time
    from prompt_toolkit import prompt
    from prompt_toolkit.completion import WordCompleter
    def fruit():
        time.sleep(0.2)
        return ["apple", "cherry", "chestnut"]
    print("picked", prompt("Fruit: ", completer=WordCompleter(fruit), complete_in_thread=True))
steps:
  - type: che
  - snapshot: offered  # shows: cherry | chestnut
  - press: [Tab, Enter]
expect: {reason: exited, exit_code: 0, contains: picked cherry}
