// node seeds Math.random through OpenSSL, which mixes in addresses that differ between hosts.
// This one draws its seed from the kernel's uuid file, which `random_seed` answers.
"use strict";

const uuid = require("fs").readFileSync("/proc/sys/kernel/random/uuid", "ascii");
const state = Uint32Array.from(uuid.replace(/-/g, "").match(/.{8}/g), (word) => parseInt(word, 16));

// One step of sfc32. Baselines hold what comes of it, so it can never change.
function next() {
  const value = (state[0] + state[1] + state[3]++) >>> 0;
  state[0] = state[1] ^ (state[1] >>> 9);
  state[1] = state[2] + (state[2] << 3);
  state[2] = ((state[2] << 21) | (state[2] >>> 11)) + value;
  return value;
}

for (let i = 0; i < 16; i++) next();
Math.random = function random() {
  return ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
};
