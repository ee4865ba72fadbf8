description: Two shells side by side in a terminal inside the terminal.
command: tmux -f tmux.conf new -n main
environment: {TMUX_TMPDIR: "{{env.TMPDIR}}"}
files:
  tmux.conf: |
    set -g default-command "env PS1='$ ' HISTFILE= bash --norc"
    set -g status-right ""
    set -g default-shell /bin/sh
    set -g assume-paste-time 0
terminal: {columns: 50, rows: 8}
steps:
  - type: "echo left\n"
  - press: [Ctrl+B, "%"]
  - type: "echo right\n"
  - snapshot: split
  - type: "exit\nexit\n"
