description: Mistakes on the command line get status 2 and a way forward.
shell:
  - retake tset
  - retake test --updat
  - retake test --sandbox loose
  - retake test -j none
  - retake test --shard 5/4
  - retake test --report pdf=out.pdf
  - retake run
  - retake test
