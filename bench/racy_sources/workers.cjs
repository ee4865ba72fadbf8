// Workers that draw from one counter, and reads of files that finish in the thread pool.
const { Worker, isMainThread, parentPort, workerData } = require("node:worker_threads");
const { readFile } = require("node:fs/promises");

if (isMainThread) {
  const counter = new Int32Array(new SharedArrayBuffer(4));
  for (let worker = 0; worker < 3; worker++) {
    new Worker(__filename, { workerData: counter }).on("message", (drawn) =>
      console.log(`worker ${worker} drew ${drawn}`),
    );
  }
  for (let read = 0; read < 8; read++) readFile(__filename).then(() => console.log(`read ${read}`));
} else {
  const draw = () => parentPort.postMessage(Atomics.add(workerData, 0, 1));
  for (let round = 0; round < 5; round++) readFile(__filename).then(draw);
}
