description: Tick two boxes in a checklist.
script: |
  dialog --checklist Toppings 10 30 3 cheese '' off olives '' off basil '' off 2> chosen.txt
terminal: {columns: 40, rows: 14}
steps:
  - press: [Space, Down, Down, Space]
  - snapshot: ticked
  - press: Enter
expect:
  files: {chosen.txt: ^cheese basil$}
