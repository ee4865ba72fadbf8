description: A plain CLI that asks before it deletes
command: task 1 delete
files: {~/.taskrc: "news.version=2.6.0\n"}
setup: task add Buy milk
steps:
  - snapshot: asked  # shows: Delete task 1 'Buy milk'? (yes/no)
  - type: "yes\n"
expect: {reason: exited, exit_code: 0, contains: Deleted 1 task}
