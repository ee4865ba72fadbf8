description: The clock starts where the scenario says, and an hour's sleep takes no time.
clock: 2020-01-01T00:00:00Z
random_seed: 1
shell:
  - date
  - sleep 3600
  - date +%FT%T.%N
