description: Prompts with a spinner between them
command: node app.mjs
files:
  node_modules: {symlink: /opt/field/node/node_modules}
  app.mjs: |
    import { confirm, outro, spinner, text } from '@clack/prompts';
    import { setTimeout } from 'node:timers/promises';
    const name = await text({ message: 'Project?' });
    const working = spinner();
    working.start('Creating');
    await setTimeout(900);
    working.stop(`Created ${name}`);
    outro((await confirm({ message: 'Install?' })) ? 'installed' : 'skipped');
steps:
  - type: "demo\n"
  - snapshot: created  # shows: Created demo | Install?
  - press: n
expect: {reason: exited, exit_code: 0, contains: skipped}
