command: seq 200000
