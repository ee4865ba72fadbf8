description: A spreadsheet on curses, which loads and sorts in threads
command: vd fruit.csv
files:
  fruit.csv: "name,price\napple,3\npear,4\n"
  ~/.visidatarc: "options.motd_url = ''\n"
steps:
  - press: "]"
  - snapshot: sorted  # shows: pear | apple | 2 rows
  - press: q
expect: {reason: exited, exit_code: 0}
