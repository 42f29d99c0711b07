// Drives a <chirpless-search> as its reader and its host page would.

/** @import { Locator } from "playwright-core" */

/**
 * Listens from now on. The function that it gives waits for a result or an error.
 * @param {Locator} demo
 * @returns {Promise<() => Promise<{ result: any, error: string, progress: any[] }>>}
 */
export async function outcome(demo) {
  const listening = await demo.evaluateHandle((element) => {
    const hear = (/** @type {string} */ kind, /** @type {(detail: any) => void} */ listener) =>
      document.addEventListener(`chirpless-${kind}`, (event) => {
        if (event.target === element) listener(/** @type {CustomEvent} */ (event).detail);
      });
    /** @type {unknown[]} */
    const progress = [];
    const end = new Promise((resolve) => {
      hear("progress", (news) => progress.push(news));
      hear("result", (result) => resolve({ result, progress }));
      hear("error", ({ message }) => resolve({ error: message, progress }));
    });
    return { end };
  });
  return () => listening.evaluate(({ end }) => end);
}

/**
 * Presses Start, and waits for the end.
 * @param {Locator} demo
 */
export async function run(demo) {
  const ending = await outcome(demo);
  await demo.getByRole("button", { name: /^(Start|Try again)$/ }).dispatchEvent("click");
  return ending();
}
