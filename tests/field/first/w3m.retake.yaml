description: A web browser
command: w3m index.html
files:
  index.html: '<a href="next.html">Next page</a>'
  next.html: <h1>You made it</h1>
steps:
  - press: Enter
  - snapshot: followed  # shows: You made it
  - press: Q
expect: {reason: exited, exit_code: 0}
