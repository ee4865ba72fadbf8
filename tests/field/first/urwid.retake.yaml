description: A form on urwid, which checks its field after a pause
command: /usr/bin/python3 app.py
files:
  app.py: |
    import urwid
    field, verdict = urwid.Edit("Name: "), urwid.Text("")
    alarms = []
    def check(*_):
        verdict.set_text(f"{field.edit_text} is free")
    def changed(*_):
        for alarm in alarms:
            loop.remove_alarm(alarm)
        alarms[:] = [loop.set_alarm_in(0.4, check)]
    def leave(key):
        raise urwid.ExitMainLoop()
    urwid.connect_signal(field, "change", changed)
    loop = urwid.MainLoop(urwid.Filler(urwid.Pile([field, verdict])), unhandled_input=leave)
    loop.run()
steps:
  - type: ada
  - snapshot: checked  # shows: ada is free
  - press: Enter
expect: {reason: exited, exit_code: 0}
