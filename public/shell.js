// Fetches the program of the main page's other views, which the demo does not need.

/** A browser remembers an import that failed, so a retry needs another address. */
let attempts = 0;

/**
 * Mounts the views. The two programs tell each other what they share, through `tell` and the function returned.
 * @param {Parameters<typeof import("./workbench.js").mount>[0]} tell
 */
export async function openWorkbench(tell) {
  /** @type {typeof import("./workbench.js")} */
  const workbench = await import(`./workbench.js${"#".repeat(attempts++)}`);
  await workbench.default();
  navigator.serviceWorker?.ready.then(({ active }) => active?.postMessage("workbench"));
  return workbench.mount(tell);
}

/** Whether this browser may hold a run that was interrupted. */
export async function hasRuns() {
  return (await indexedDB.databases()).some(({ name }) => name === "chirpless-runs");
}
