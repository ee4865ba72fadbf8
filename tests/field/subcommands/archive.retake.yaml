clock: 2020-01-01T12:00:00Z
shell:
  - mkdir notes && echo milk > notes/todo
  - tar --owner=0 --group=0 --numeric-owner -cf notes.tar notes
  - tar -tvf notes.tar
  - rm -r notes && tar -xf notes.tar && ls -lgG notes/todo
