command: jq -n 'now | todate'
clock: 2031-05-06T07:08:09Z
