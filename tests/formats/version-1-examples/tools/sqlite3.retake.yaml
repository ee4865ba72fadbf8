description: A query and an error. The database's bytes name the version that wrote them.
filesystem_names_only: [shop.db]
shell:
  - sqlite3 shop.db 'create table stock (item text, count int)'
  - run: sqlite3 shop.db
    stdin: |
      insert into stock values ('bolt', 40), ('nut', 2);
  - sqlite3 -header -csv shop.db 'select * from stock order by count'
  - sqlite3 shop.db 'select price from stock' 2>/dev/null
