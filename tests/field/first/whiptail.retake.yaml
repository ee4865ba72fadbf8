description: A menu on newt and S-Lang
command: whiptail --menu Fruit 12 40 3 a Apple b Banana c Cherry
steps:
  - press: [Down, Down]
  - snapshot: chosen  # shows: c Cherry
  - press: Enter
expect: {reason: exited, exit_code: 0}
