defaults:
  command: micro -clipboard internal -backup false -savehistory false notes.txt
  terminal: {columns: 60, rows: 8}
  files: {notes.txt: "one\ntwo\nthree\n"}
