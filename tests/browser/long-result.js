// Times the page on a campaign's merged result of 3 million candidates: node tests/browser/long-result.js

import { statSync } from "node:fs";
import { join } from "node:path";

import { host, launch, native, scratchFolder } from "./harness.js";
import { field, pathsIn, pick, press, see } from "./page-actions.js";

const folder = scratchFolder();
const run = (/** @type {string} */ line) => native(line.split(/\s+/), folder);
run("simulate --IFOs=H1,L1 --sqrtSX=1e-23 --fmin=49.9 --Band=0.4 --startTime=1300000000 --duration=86400 --randSeed=1 --outSFTdir=.");
const sfts = pathsIn(folder);
run(`split --DataFiles1=*.sft --tStack=21600 --nStacksMax=4 --Freq=50 --FreqBand=0.2 --dFreq=2e-6 --skyRegion=(1,0.5) --f1dot=-1e-9
  --f1dotBand=2e-9 --df1dot=5e-11 --FstatMethod=ResampBest --computeBSGL --Fstar0sc=30 --nCand1=30000 --toplistBand=0.002
  --device=cpu --units=20 --unitBand=0.01 --out=campaign`);
run("run campaign --device=cpu");
run("merge campaign --fnameout=merged");
console.log(`${(statSync(join(folder, "merged")).size / 1e6).toFixed(0)} MB`);

const browser = await launch({ webgpu: false });
const page = await browser.newPage();
page.setDefaultTimeout(600_000);
await page.goto(`${(await host()).page}#search`);
const longest = await page.evaluateHandle(() => {
  const longest = { ms: 0 };
  const note = (/** @type {PerformanceEntry} */ { duration }) => (longest.ms = Math.max(longest.ms, duration));
  new PerformanceObserver((list) => list.getEntries().forEach(note)).observe({ type: "longtask" });
  return longest;
});

/** @param {string} name @param {() => Promise<unknown>} act @param {string | RegExp} outcome */
async function time(name, act, outcome) {
  await longest.evaluate((it) => (it.ms = 0));
  const started = performance.now();
  await act();
  await see(page, outcome);
  const seconds = (performance.now() - started) / 1000;
  await page.waitForTimeout(500);
  console.log(`${name}: ${seconds.toFixed(1)} s; longest task ${(await longest.evaluate((it) => it.ms)) || "under 50"} ms`);
}

await pick(page, [...sfts, join(folder, "merged")]);
await time("open", () => press(page, "Open merged"), "3000000 of 3000000 pass");
await time("sort", () => press(page, "Frequency (Hz)"), "3000000 of 3000000 pass");
await time("filter", () => field(page, "Filter Mean 2F").fill(">9"), /^\d+ of 3000000 shown/);
await time("select", () => page.locator(".candidates").press("End"), "Spectrum at the candidate");
await browser.close();
