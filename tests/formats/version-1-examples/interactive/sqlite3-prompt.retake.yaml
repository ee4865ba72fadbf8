description: A statement over two lines, and a table.
command: sqlite3 -box
normalization:
  patterns:
    - {pattern: 'SQLite version .*', replacement: SQLite version <version>}
steps:
  - type: |
      select 6 * 7 as answer,
        'bolt' as item;
  - press: Ctrl+D
