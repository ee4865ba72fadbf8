description: A tool with subcommands that opens an editor, here a stand-in that leaves the message empty.
environment: {GIT_EDITOR: editor}
command_shims:
  - {name: editor, routes: [{exit_code: 0}]}
filesystem_ignore: [.git]
setup: git init -q -b main && touch a && git add a
shell:
  - git -c user.name=Example -c user.email=example@example.test commit
  - git stash list
