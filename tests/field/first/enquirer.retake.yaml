description: A prompt that completes from a list
command: node app.cjs
files:
  node_modules: {symlink: /opt/field/node/node_modules}
  app.cjs: |
    const { AutoComplete } = require('enquirer');
    new AutoComplete({ message: 'Fruit?', choices: ['apple', 'banana', 'cherry'] })
      .run().then((fruit) => console.log('picked', fruit));
steps:
  - type: che
  - snapshot: filtered  # shows: cherry
  - press: Enter
expect: {reason: exited, exit_code: 0, contains: picked cherry}
