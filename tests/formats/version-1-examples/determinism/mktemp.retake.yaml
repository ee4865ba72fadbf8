description: Temporary names come from the seed.
clock: 2020-01-01T00:00:00Z
random_seed: 1
script: |
  mktemp
  mktemp -d -p . build.XXXXXX
