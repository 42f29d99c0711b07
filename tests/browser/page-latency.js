// Measures how fast the page's controls answer while a search runs: CHROMIUM=… node tests/browser/page-latency.js [gpu]
// Each figure is the time from the input event to the frame after it, by the browser's Event Timing.

import { host, launch } from "./harness.js";
import { fact, field, goTo, paste, pathsIn, pick, press } from "./page-actions.js";
import { LONG_SEARCH, sampleFolder } from "./sample.js";

const ROUNDS = 10;
/** The browser reports no event that is quicker. */
const THRESHOLD_MS = 16;

const onGpu = process.argv[2] === "gpu";
const browser = await launch({ webgpu: onGpu });
const page = await browser.newPage();
page.setDefaultTimeout(300_000);
await page.goto(`${(await host()).page}#search`);
await pick(page, pathsIn(sampleFolder()));
await paste(page, LONG_SEARCH.join(" "));
if (onGpu) await page.getByRole("combobox", { name: "Run on" }).selectOption("gpu");
await press(page, "Start the search");
await fact(page, "Time left", /\d/);

const longest = await page.evaluateHandle((durationThreshold) => {
  /** @type {Map<number, number>} */
  const longest = new Map();
  const note = (/** @type {PerformanceEntry & { interactionId?: number }} */ { interactionId, duration }) =>
    interactionId && longest.set(interactionId, Math.max(duration, longest.get(interactionId) ?? 0));
  new PerformanceObserver((list) => list.getEntries().forEach(note)).observe({ type: "event", ...{ durationThreshold } });
  return longest;
}, THRESHOLD_MS);

const share = page.getByRole("slider", { name: "Share of the device" });
const actions = [
  () => press(page, "Pause"),
  () => press(page, "Resume"),
  () => share.press("ArrowLeft"),
  () => share.press("ArrowRight"),
  () => goTo(page, "Your search"),
  () => field(page, "Candidates to keep").press("0"),
  () => field(page, "Candidates to keep").press("Backspace"),
  () => goTo(page, "Runs"),
];
for (let round = 0; round < ROUNDS; round++) {
  for (const action of actions) {
    await action();
    await page.waitForTimeout(100);
  }
}

const reported = await longest.evaluate((longest) => [...longest.values()]);
const unreported = Array(Math.max(0, ROUNDS * actions.length - reported.length)).fill(THRESHOLD_MS);
const times = [...unreported, ...reported].sort((a, b) => a - b);
const at = (/** @type {number} */ part) => times[Math.ceil(part * times.length) - 1];
console.log(`${times.length} inputs on ${await fact(page, "Device")}: median ${at(0.5)} ms, 95% within ${at(0.95)} ms, slowest ${at(1)} ms`);
await browser.close();
