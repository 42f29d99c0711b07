// <chirpless-search> in a page of another origin.

import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { outcome, run } from "./element.js";
import { dist, scratchCopy, serve } from "./folder-host.js";
import { execute, filesIn, launch, native, open, resultRows, scratchFolder } from "./harness.js";
import { assertUsable, PHONE } from "./page-actions.js";

const browser = await launch({ webgpu: false });
after(() => browser.close());

const OPEN_TO_ALL = { "access-control-allow-origin": "*" };
const site = await serve(dist, OPEN_TO_ALL);
const QUICK = 'preset="directed" seed="1" args="--f1dot=-9e-10 --f1dotBand=2e-10"';

/**
 * Opens an author's page, whose own styles are as rude as they come.
 * @param {import("node:test").TestContext} t
 * @param {string} body
 * @param {{ from?: string, folder?: string, headers?: Record<string, string>, head?: string }} [options]
 */
async function article(t, body, { from = site.address, folder = scratchFolder(), headers, head = "" } = {}) {
  writeFileSync(join(folder, "style.css"), "html { font-size: 62.5% } body { color: green; letter-spacing: 3px } button { display: none }");
  writeFileSync(
    join(folder, "index.html"),
    `<!doctype html><html lang="en"><title>Article</title><link rel="icon" href="data:,"><link rel="stylesheet" href="style.css">
     ${head}<script type="module" src="${from}chirpless.js"></script><main><h1>Article</h1>${body}</main>`,
  );
  return open(t, browser, (await serve(folder, headers)).address);
}

test("it waits for Start, then runs, reports and keeps to itself, under a strict policy", async (t) => {
  const own = await serve(dist, OPEN_TO_ALL);
  const from = own.address;
  const policy = `default-src 'self' ${from}; script-src ${from} 'wasm-unsafe-eval'; worker-src blob: ${from}; img-src data:`;
  const page = await article(t, `<chirpless-search ${QUICK} controls="sliders table" steps="follow-up"><p>What it shows.</p></chirpless-search>`, {
    from,
    headers: { "content-security-policy": policy },
  });
  const [demo, text] = [page.locator("chirpless-search"), page.getByText("What it shows.")];
  const styleOfPage = () => page.locator("main > h1").evaluate((h1) => [getComputedStyle(h1).font, document.styleSheets.length]);
  const before = await styleOfPage();
  await demo.getByRole("button", { name: "Start" }).waitFor();
  assert.equal(await text.evaluate((p) => getComputedStyle(p).color), "rgb(0, 128, 0)");
  assert.deepEqual(own.sent.map(({ name }) => name).sort(), ["chirpless.js", "element.js", "jobs.js"]);
  assert.equal(page.workers().length, 0);

  /** @type {string[]} */
  const violations = [];
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && violations.push(message.text()));
  const ending = await outcome(demo);
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  const { result, progress } = await ending();
  assert.ok(result.found && Math.abs(result.candidates[0].frequency - result.injection.frequency) < 1e-5);
  assert.equal(progress.at(-1).total, result.templates);
  const verdict = demo.getByRole("heading", { name: "Pulsar found" });
  assert.equal(await verdict.evaluate((heading) => getComputedStyle(heading.parentElement ?? heading).letterSpacing), "normal");
  assert.ok(await demo.evaluate((element) => element.shadowRoot?.activeElement !== null), "the keyboard keeps its place");
  assert.ok(await text.isHidden());
  await demo.getByRole("row", { name: /^Strain h₀ .*±/ }).waitFor();
  await demo.locator(".candidates").press("End");
  await demo.getByRole("heading", { name: "Candidate 1000", exact: true }).waitFor();
  await demo.locator('.candidates [aria-current="true"]').waitFor();
  const band = demo.locator('figure:has(strong:text-is("Loudness along the band"))');
  await band.locator("canvas").press("ArrowRight");
  await band.locator(".plot-spot").waitFor();
  assert.deepEqual(violations, []);
  assert.deepEqual(await styleOfPage(), before);
  const traces = async () => [await navigator.serviceWorker.getRegistrations(), await indexedDB.databases(), Object.keys(localStorage)];
  assert.deepEqual(await page.evaluate(traces), [[], [], []]);

  await page.evaluate(() => addEventListener("keydown", () => document.body.remove()));
  await demo.getByRole("slider").first().press("ArrowRight");
  await page.emulateMedia({ media: "print" });
  assert.ok((await text.isVisible()) && (await verdict.isHidden()));
});

test("several share a page, each with its own controls and theme, and a seed fixes the result", async (t) => {
  // The second has flags that the demo's own program cannot read.
  const page = await article(
    t,
    `<chirpless-search ${QUICK} controls="none" theme="dark"></chirpless-search>
     <chirpless-search ${QUICK.replace('args="', 'args="--ephemEarth=earth00-40-DE405.dat --minStartTime1=2020-01-01 ')} controls="presets table"></chirpless-search>
     <chirpless-search ${QUICK} strength="0.1" steps="limits"></chirpless-search>
     <chirpless-search></chirpless-search>`,
  );
  const [bare, full, weak, untouched] = await page.locator("chirpless-search").all();
  const [one, other, lost] = await Promise.all([bare, full, weak].map(run));
  assert.deepEqual(one.result.candidates, other.result.candidates);
  assert.deepEqual([one.result.found, lost.result.found], [true, false]);
  await weak.locator('figure:has(strong:text-is("Upper limits"))').waitFor();
  assert.equal(await bare.locator(".demo-step").count(), 0);
  assert.ok(await untouched.getByRole("button", { name: "Start" }).isVisible());

  const has = async (/** @type {typeof bare} */ demo) =>
    Promise.all(["input[type=range]", "input[type=radio]", ".candidates"].map(async (part) => (await demo.locator(part).count()) > 0));
  assert.deepEqual(await Promise.all([bare, full, weak].map(has)), [[false, false, false], [false, true, true], [true, false, false]]);
  const paper = (/** @type {typeof bare} */ demo) => demo.locator(".card").first().evaluate((card) => getComputedStyle(card).backgroundColor);
  assert.notEqual(await paper(bare), await paper(full));
  await full.evaluate((element) => element.setAttribute("theme", "dark"));
  assert.equal(await paper(bare), await paper(full));
  await page.setViewportSize(PHONE.viewport);
  await assertUsable(page);
});

test("args and data run the author's own search, with the native program's result", async (t) => {
  const folder = scratchFolder();
  const source = "{Alpha=1;Delta=0.5;Freq=100.01;refTime=1370043200;h0=6e-25;cosi=0}";
  const simulation = "simulate --IFOs=H1 --sqrtSX=4e-24 --fmin=99.9 --Band=0.2 --startTime=1370000000 --duration=86400 --randSeed=1";
  native([...simulation.split(" "), "--outSFTdir=.", `--injectionSources=${source}`], folder);
  writeFileSync(join(folder, "my search.cfg"), "DataFiles1=*.sft\ntStack=43200\nnStacksMax=2\nFreq=100\nFreqBand=0.02\ndFreq=1e-5\n");
  const data = filesIn(folder).map(encodeURIComponent).join("\n");
  const args = "'@my search.cfg' \\\n --skyRegion='(1,0.5)' --fnameout=out.txt";
  const page = await article(t, `<chirpless-search data="${data}" args="${args}" steps="follow-up"></chirpless-search>`, { folder });
  const { result } = await run(page.locator("chirpless-search"));
  native(["search", "@my search.cfg", "--skyRegion=(1,0.5)", "--fnameout=native.txt", "--device=cpu"], folder);
  const frequencies = (/** @type {string} */ text) => resultRows(text).map((row) => row.freq);
  assert.deepEqual(frequencies(result.files["out.txt"]), frequencies(readFileSync(join(folder, "native.txt"), "utf8")));
  assert.ok(Math.abs(result.candidates[0].frequency - 100.01) < 2e-5);
  await page.getByRole("heading", { name: "Signal confirmed" }).waitFor();
});

test("an author's mistake leaves the child content, with the reason as text", async (t) => {
  const mistakes = Object.entries({
    'preset="&lt;b>allsky"': /no preset '<b>allsky'; choose one of demo, all-sky/,
    'seed="1.5"': /seed takes a whole number/,
    'frequency="100"': /frequency from 59.002 to 59.018 Hz/,
    'controls="slider"': /controls takes some of presets, sliders/,
    'theme="blue"': /theme takes light, dark or auto, not 'blue'/,
    'steps="veto"': /steps takes some of follow-up, limits/,
    'size="0"': /size takes a number from 1 to 50000/,
    'seconds="-1"': /seconds takes a number from 0/,
    'args="\'--nCand1=5"': /quotation mark/,
    'data="a.sft"': /data needs args/,
    'data="a.sft" args="--tStack=1"': /a\.sft did not load: its host answered 404/,
    'args="--nonsense=1"': /--nonsense/,
  });
  const page = await article(t, mistakes.map(([attributes]) => `<chirpless-search ${attributes}><p>Shown.</p></chirpless-search>`).join(""));
  for (const [index, [, reason]] of mistakes.entries()) {
    const demo = page.locator("chirpless-search").nth(index);
    assert.match((await run(demo)).error, reason);
    assert.match(await demo.getByRole("status").innerText(), reason);
    assert.ok(await demo.getByText("Shown.").isVisible());
  }
});

test("without its program it says so and can try again; without WebAssembly it offers no Start", async (t) => {
  const folder = scratchCopy(dist);
  rmSync(join(folder, "page_bg.wasm"));
  const body = `<chirpless-search ${QUICK}><p>Shown.</p></chirpless-search>`;
  const page = await article(t, body, { from: (await serve(folder, OPEN_TO_ALL)).address });
  const demo = page.locator("chirpless-search");
  assert.match((await run(demo)).error, /its program did not load/);
  execute("cp", [join(dist, "page_bg.wasm"), folder], folder);
  assert.ok((await run(demo)).result.found);

  const locked = await article(t, body, { head: "<script>delete window.WebAssembly</script>" });
  await locked.getByText("this browser has no WebAssembly").waitFor();
  assert.ok((await locked.getByText("Shown.").isVisible()) && (await locked.getByRole("button").count()) === 0);
});

test("removing the element, or changing its search, ends the work", async (t) => {
  const long = '<chirpless-search preset="directed" args="--f1dot=-2.4e-9 --df1dot=1e-14"><p>Shown.</p></chirpless-search>';
  const page = await article(t, long);
  const demo = page.locator("chirpless-search");
  /** @type {((element: Element) => void)[]} */
  const endings = [(element) => element.setAttribute("seed", "2"), (element) => element.remove()];
  for (const end of endings) {
    assert.ok(await demo.getByText("Shown.").isVisible());
    await demo.evaluate((/** @type {import("../../public/element.js").ChirplessSearch} */ element) => {
      element.start();
      return new Promise((resolve) => element.addEventListener("chirpless-progress", () => resolve(null)));
    });
    await Promise.all([page.workers().at(-1)?.waitForEvent("close"), demo.evaluate(end)]);
  }
});

test("an iframe serves a site that allows no scripts, and its parameters stay text", async (t) => {
  const query = new URLSearchParams({ preset: "directed", seed: "1", text: "<img src=x> stays text", onclick: "document.body.remove()" });
  const page = await article(t, `<iframe title="Demo" width="700" height="700" src="${site.address}embed.html?${query}"></iframe>`, {
    headers: { "content-security-policy": "script-src 'none'" },
  });
  const frame = page.frameLocator("iframe");
  await frame.getByText("<img src=x> stays text").waitFor();
  assert.ok((await run(frame.locator("chirpless-search"))).result.found);
  assert.deepEqual(await frame.locator("body").evaluate(() => navigator.serviceWorker.getRegistrations()), []);
});
