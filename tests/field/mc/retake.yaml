defaults:
  command: mc --nosubshell in out
  clock: 2020-01-01T00:00:00Z
  terminal: {columns: 80, rows: 16}
  files:
    in/a.txt: "first\n"
    in/b.txt: "second\n"
    out/: ""
    ~/.config/mc/ini: |
      [Layout]
      message_visible=false
      xterm_title=false
      free_space=false
      command_prompt=false
      [Panels]
      show_mini_info=false
    ~/.config/mc/panels.ini: |
      [New Left Panel]
      list_format=brief
      [New Right Panel]
      list_format=brief
