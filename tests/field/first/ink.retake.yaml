description: React in a terminal, with a spinner while it loads
command: node app.mjs
files:
  node_modules: {symlink: /opt/field/node/node_modules}
  app.mjs: |
    import { createElement as h, useEffect, useState } from 'react';
    import { render, Text, useApp, useInput } from 'ink';
    function App() {
      const [frame, setFrame] = useState(0);
      const [items, setItems] = useState();
      const [at, setAt] = useState(0);
      const { exit } = useApp();
      useEffect(() => {
        const spinner = setInterval(() => setFrame((n) => n + 1), 80);
        setTimeout(() => (clearInterval(spinner), setItems(['apple', 'pear'])), 1500);
      }, []);
      useInput((input, key) => (input === 'q' ? exit() : items && key.downArrow && setAt(1)));
      return h(Text, null, items ? `picked ${items[at]}` : `${'-+|*'[frame % 4]} loading`);
    }
    render(h(App));
steps:
  - press: Down
  - snapshot: picked  # shows: picked pear
  - press: q
expect: {reason: exited, exit_code: 0}
