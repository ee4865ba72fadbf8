description: On real time, so that tig's own polling of git is what the step waits out.
clock: null
environment: {GIT_AUTHOR_DATE: 2020-01-01T00:00:00Z, GIT_COMMITTER_DATE: 2020-01-01T00:00:00Z}
command: tig blame list.txt
steps:
  - snapshot: blame
  - press: q
