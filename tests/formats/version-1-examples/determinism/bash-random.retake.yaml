description: bash's random numbers come from the seed.
clock: 2020-01-01T00:00:00Z
random_seed: 1
interpreter: bash
script: echo $RANDOM $RANDOM $RANDOM
