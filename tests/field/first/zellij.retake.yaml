description: A multiplexer with a server and WebAssembly plugins
command: zellij --session demo
files:
  ~/.config/zellij/config.kdl: |
    show_startup_tips false
    show_release_notes false
    default_shell "sh"
steps:
  - type: "echo answer $((6 * 7))\n"
  - snapshot: result  # shows: answer 42 | Zellij (demo)
  - type: "exit\n"
expect: {reason: exited, exit_code: 0}
