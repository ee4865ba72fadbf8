stdio: pipes
cases:
  one: {command: echo after}
