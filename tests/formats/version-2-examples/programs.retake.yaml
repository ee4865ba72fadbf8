steps:
  - run: echo id=a1b2c3d4e5 | tee list; tar czf list.tgz list
    store: {id: 'id=(\w+)'}
  - start: {name: viewer, command: cat}
  - {type: "{{stored.id}}\n", if: never shown}
  - type: "{{stored.id}}\n"
