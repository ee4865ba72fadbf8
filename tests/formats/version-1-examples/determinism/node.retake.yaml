description: node's Date.now, Math.random and timers.
clock: 2020-01-01T00:00:00Z
random_seed: 1
interpreter: node
stdio: pipes
script: |
  console.log(Date.now(), Math.random());
  setTimeout(() => console.log("an hour later", new Date()), 3600_000);
  let ticks = 0;
  const timer = setInterval(() => {
    console.log("tick", Date.now(), Math.random());
    if (++ticks === 3) clearInterval(timer);
  }, 60_000);
