script: |
  echo 'soon gone'; printf '\033[H\033[2J'
  printf '\033[1;31mname\033[m:\t'; read name
  echo "no such user: $name" >&2
  printf '\a\033]52;c;b25l\007'; read more
  { echo x > /etc/made-up; } 2>/dev/null
  echo safe=true > ~/.settings; od -An -N4 -tx1 /dev/urandom
steps:
  - type: "Ada\n"
  - snapshot: refused
  - type: "\n"
