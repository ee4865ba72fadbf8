description: A spinner draws the same frames, and a snapshot catches the same one.
clock: 2020-01-01T00:00:00Z
random_seed: 1
interpreter: /usr/bin/python3
script: |
  import itertools, time
  start = time.monotonic()
  for frame, mark in zip(range(40), itertools.cycle("|/-\\")):
      print(f"\r{mark} working {time.monotonic() - start:.2f}s", end="", flush=True)
      time.sleep(0.08)
  input(f"\rdone at {time.strftime('%T')}; press Enter")
steps:
  - wait: working 1.04s
  - snapshot: spinning
  - wait: done
  - press: Enter
