description: Boxes on blessed, with lodash's debounce, which goes by the date
command: node app.cjs
files:
  node_modules: {symlink: /opt/field/node/node_modules}
  app.cjs: |
    const blessed = require('blessed');
    const debounce = require('lodash.debounce');
    const screen = blessed.screen({ terminal: 'xterm' });
    const box = blessed.box({ parent: screen, content: 'type to search' });
    let query = '';
    const search = debounce(() => (box.setContent(`results for ${query}`), screen.render()), 250);
    screen.on('keypress', (key) => (key === 'q' ? process.exit(0) : search((query += key))));
    screen.render();
steps:
  - type: pear
  - snapshot: found  # shows: results for pear
  - press: q
expect: {reason: exited, exit_code: 0}
