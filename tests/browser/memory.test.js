// WebAssembly has 4 GiB, and its addresses above 2 GiB are negative as JavaScript's integers.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { host, launch, native, openModule, scratchFolder } from "./harness.js";
import { sampleFolder } from "./sample.js";

/** The allocator takes its memory from the end, so all that a worker holds then lies above 2 GiB. */
const GROW_FIRST = `{
  const { instantiate } = WebAssembly;
  WebAssembly.instantiate = async (...args) => {
    const instance = await instantiate(...args);
    instance.exports.memory.grow(2 ** 15);
    console.log("grown");
    return instance;
  };
}`;

const sample = sampleFolder();
const browser = await launch({ webgpu: true });
after(() => browser.close());

test("a heap above 2 GiB gives the native result on both engines", async (t) => {
  const page = await openModule(t, browser, await host({ prelude: GROW_FIRST }), sample);
  let grown = 0;
  page.on("console", (message) => (grown += Number(message.text() === "grown")));
  const [expected, own] = ["expected", "own"].map((name) => join(scratchFolder(), name));
  native(["@search.cfg", "--device=cpu", `--fnameout=${expected}`], sample);
  for (const device of ["--device=cpu", "--device=gpu"]) {
    const text = await page.evaluate(async (device) => {
      const args = ["@search.cfg", "--tuning=off", "--threads=2", device];
      return (await chirpless.search({ args, files: inputs, onCheckpoint() {}, checkpointPeriod: 0, onSnapshot() {} })).files["out.txt"];
    }, device);
    writeFileSync(own, text);
    native(["compare", expected, own], sample);
  }
  const [best] = JSON.parse(native(["follow-up", expected, "--top=1", "--json", "--device=cpu"], sample)).candidates;
  const { twoF } = await page.evaluate(
    async ({ start, toplist }) => {
      const job = { args: ["@search.cfg"], files: inputs };
      await chirpless.cluster({ ...job, toplist });
      return (await chirpless.followUp({ ...job, candidates: [start] })).candidates[0];
    },
    { start: best.start, toplist: readFileSync(expected, "utf8") },
  );
  assert.ok(Math.abs(twoF / best.twoF - 1) < 1e-3, `${twoF} and ${best.twoF}`);
  assert.ok(grown >= 4, `${grown} workers`);
});

test("a search that needs more than 4 GiB is refused at once, with a size that fits", async (t) => {
  const page = await openModule(t, browser, await host(), sample);
  const outcome = (/** @type {string[]} */ flags) =>
    page.evaluate((flags) => {
      const stop = new AbortController();
      const onProgress = () => stop.abort(new Error("started"));
      return chirpless.search({ args: ["@search.cfg", ...flags], files: inputs, signal: stop.signal, onProgress }).then(() => "", String);
    }, flags);
  const wide = ["--dFreq=1e-4", "--Freq=100"];
  const [, band] = /needs [\d.]+ GiB of memory.*--FreqBand=(\d+)/.exec(await outcome([...wide, "--FreqBand=900"])) ?? [];
  assert.ok(Number(band) >= 200, band);
  // That band passes the check of the memory, and these SFTs lack it.
  assert.match(await outcome([...wide, `--FreqBand=${band}`]), /SFT.*Hz/);

  const many = ["--gammaRefine=1000"];
  const [, most] = /--nCand1 .*at most (\d+) /.exec(await outcome([...many, "--nCand1=4000000"])) ?? [];
  assert.ok(Number(most) > 1e6, most);
  assert.match(await outcome([...many, `--nCand1=${most}`]), /started/);
});
