script: date; seq 4 | xargs -P4 -n1 sh -c 'seq ${0}0000 | cksum'
