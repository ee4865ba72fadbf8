description: Python's random numbers, UUIDs, hashes and the order of a set of strings.
clock: 2020-01-01T00:00:00Z
random_seed: 1
# -S leaves out the host's site hooks. What they import can change the order of a set literal.
interpreter: /usr/bin/python3 -S
script: |
  import random, uuid
  print(random.random(), random.getrandbits(64))
  print(uuid.uuid4())
  print(hash("ant"), {"ant", "bee", "cat", "dog", "eel"})
