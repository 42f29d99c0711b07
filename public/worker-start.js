// The worker's script: it loads the WebAssembly and hands it the one job that chirpless.js sends.

import load, { run } from "./worker.js";

// Only an error that is thrown reaches the worker's owner; a rejected promise would leave it waiting.
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  throw event.reason;
});

addEventListener("message", async (event) => {
  await load();
  await run(event.data);
});
