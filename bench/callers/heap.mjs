// Loaded into the gateway. On a signal, it collects garbage and logs the size of the heap.
process.on("SIGUSR2", () => {
  globalThis.gc();
  console.error(JSON.stringify({ heapMb: process.memoryUsage().heapUsed / 2 ** 20 }));
});
