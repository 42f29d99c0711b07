// "Your search": files, the form, and what comes out of it.

import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { after, test } from "node:test";

import { execute, host, launch, loudestRow, native, nativeProgram, needsShared, openModule, PLAIN_HOST, scratchFolder, shared } from "./harness.js";
import { assertUsable, button, download, fact, field, goTo, paste, pathsIn, PHONE, pick, press, see, visit } from "./page-actions.js";
import { LONG_SEARCH, sampleFolder, SIGNAL } from "./sample.js";

/** @import { Page } from "playwright-core" */

const site = await host();
const sample = sampleFolder();
const sfts = pathsIn(sample).filter((path) => path.endsWith(".sft"));
const browser = await launch({ webgpu: true });
after(() => browser.close());

const FORM = `${site.page}#search`;

/** @param {Page} page @param {string} shape */
async function copied(page, shape) {
  const text = page.locator("pre").filter({ hasText: { Command: /^chirpless/, Link: /^http/ }[shape] ?? /^DataFiles1 =/ });
  await press(page, shape);
  return text.innerText();
}

/** @param {Page} page */
async function search(page) {
  await press(page, "Start the search");
  assert.equal(await page.getByRole("heading", { name: /^Search finished|^The search failed/ }).innerText(), "Search finished");
}

test("SFTs alone are described, and fill a form that runs", async (t) => {
  const page = await visit(t, browser, FORM, PHONE);
  assert.ok(await button(page, "Start the search").isDisabled());
  await pick(page, sfts);
  assert.match(await fact(page, "Band"), /^99\.9\d* to 100\.1/);
  assert.equal(await field(page, "Segment length").inputValue(), "86400");
  await pick(page, [join(sample, "segments.txt"), join(sample, "sky.txt")]);
  assert.equal(await field(page, "Segment length").inputValue(), "");
  assert.equal(await field(page, "Sky grid file").inputValue(), "sky.txt");

  await field(page, "Frequency range").fill("0,004");
  await see(page, "Give a number");
  assert.ok(await button(page, "Start the search").isDisabled());
  await field(page, "Frequency range").fill("5");
  await see(page, /Error: this search needs the band/);
  assert.equal(await field(page, "Frequency range").getAttribute("aria-invalid"), "true");
  assert.ok(await button(page, "Start the search").isDisabled());
  await field(page, "Frequency range").fill("0.004");
  await field(page, "Frequency step").fill("");
  await page.locator("[aria-invalid=true]").waitFor();
  await see(page, /Error: .*--dFreq/);
  await assertUsable(page);

  await field(page, "Frequency step").fill("4e-6");
  assert.match(await fact(page, "Expected time"), /\d s/);
  assert.match(await fact(page, "Memory"), /\d [kM]B/);
  const templates = await fact(page, "Templates");
  await search(page);
  assert.equal(await fact(page, "Templates"), templates);
  await assertUsable(page);
});

test("simulated files serve a visitor without data, and a click brings a candidate's details into sight", async (t) => {
  const page = await visit(t, browser, FORM);
  await press(page, "Try simulated files");
  await see(page, "filled from search.cfg");
  assert.equal(await fact(page, "Detectors"), "H1, L1");
  await search(page);
  const first = page.locator('.candidates [aria-rowindex="3"]');
  await first.evaluate((row) => row.scrollIntoView({ block: "end" }));
  await first.click();
  await page.waitForFunction(() => (document.querySelector(".detail figure")?.getBoundingClientRect().top ?? Infinity) < innerHeight, null, { timeout: 60_000 });
  await press(page, "Follow up");
  await see(page, /^Confirmed: /);
});

test("a dropped folder and a pasted command line give the native program's results, and so does the copied form", async (t) => {
  const page = await visit(t, browser, site.page, { permissions: ["clipboard-read", "clipboard-write"] });
  const session = await page.context().newCDPSession(page);
  for (const type of /** @type {const} */ (["dragEnter", "dragOver", "drop"])) {
    await session.send("Input.dispatchDragEvent", { type, x: 200, y: 200, data: { items: [], files: [sample], dragOperationsMask: 1 } });
  }
  await see(page, /filled from .*search\.cfg/);
  const flags = "--computeBSGL --Fstar0sc 15 \\\r\n  --SortTop=3 --Dterms=6 -o \"it's mine\"";
  await paste(page, `$ /opt/bin/lalpulsar_HierarchSearchGCT @/home/me/search.cfg \\\n  ${flags}`);
  assert.equal(await field(page, "Dterms").inputValue(), "6");
  await assertUsable(page);

  const [command, config, link] = [await copied(page, "Command"), await copied(page, "Config file"), await copied(page, "Link")];
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), link);
  await search(page);

  const folder = scratchFolder();
  cpSync(sample, folder, { recursive: true });
  writeFileSync(join(folder, "copied.cfg"), config);
  native(["@search.cfg", "--computeBSGL", "--Fstar0sc=15", "--SortToplist=3", "--Dterms=6", "--fnameout=expected"], folder);
  native(["@copied.cfg", "--fnameout=by config"], folder);
  execute("sh", ["-c", command.replace("chirpless", '"$0"'), nativeProgram], folder);
  for (const result of ["by config", "it's mine", await download(page, "it's mine")]) native(["compare", "expected", result], folder);
  native(["compare", "expected-BSGL", await download(page, "it's mine-BSGL")], folder);

  const other = await visit(t, browser, link);
  await see(other, "filled from the link");
  await other.reload();
  assert.equal(await copied(other, "Command"), command);
  assert.equal(other.workers().length, 0);
});

test("a wrong or damaged file gets a message beside it, and leaves the form as it was", async (t) => {
  const page = await visit(t, browser, FORM);
  await pick(page, pathsIn(sample));
  const before = await copied(page, "Command");

  const [folder, sft] = [scratchFolder(), readFileSync(sfts[0])];
  const flipped = Buffer.from(sft);
  flipped[sft.length - 9] ^= 1;
  /** @type {[string, string | Buffer, RegExp][]} */
  const files = [
    [sfts[0].slice(sample.length + 1), flipped, /checksum/],
    ["cut.sft", sft.subarray(0, 5000), /Not used: .*cut\.sft/],
    ["<img src=x>.png", Buffer.from([0x89, 0x50, 0, 0]), /<img src=x>\.png is not a text file/],
    ["segments.txt", "1240000000 1240043200\n1240043200\n", /line 2/],
    ["degrees.txt", "180 -45\n", /in radians/],
    ["bad.cfg", "Freq = 50\ndFreq = <b>fine</b>\n", /line 2: .*<b>fine<\/b>/],
    ["notes.md", "Some notes.\n", /only if a flag names it/],
  ];
  for (const [name, content] of files) writeFileSync(join(folder, name), content);
  await pick(page, pathsIn(folder));
  for (const [name, , message] of files) {
    assert.match(await page.getByRole("listitem").filter({ has: page.getByText(name, { exact: true }) }).first().innerText(), message);
  }
  await paste(page, "--Freq='50", /quotation mark is never closed/);
  await paste(page, "--Freq=50 --frequency=3", /unknown flag --frequency/);
  assert.equal(await copied(page, "Command"), before);
  assert.equal(await page.locator("main img, main b").count(), 0);
  await see(page, "6 files are left out");
  await search(page);
});

test("the planner fills the form with a search that finds the signal, natively too", async (t) => {
  const page = await visit(t, browser, FORM);
  await page.getByText("Let the planner set it up").click();
  assert.ok(await button(page, "Plan the search").isDisabled());
  await pick(page, sfts);
  const answers = { "Band from": "100", "Band width": "0.004", "Time to spend": "1e-9", "Target’s α": "1.2", "Target’s δ": "22.918deg" };
  for (const [label, text] of Object.entries(answers)) await field(page, label).fill(text);
  await press(page, "Plan the search");
  await see(page, "A target needs its age");
  await field(page, "Target’s age").fill("3000");
  await press(page, "Plan the search");
  await see(page, /Error: no search of these ranges fits/);
  assert.equal(await field(page, "Segment length").inputValue(), "86400");

  await field(page, "Time to spend").fill("1");
  for (const [lowest, refusal] of Object.entries({ "200.0": /^The SFTs cover 99\.9/, 99.91: /with its margins, this plan needs data/ })) {
    await field(page, "Band from").fill(lowest);
    await press(page, "Plan the search");
    await see(page, refusal);
  }
  assert.equal(await field(page, "Segment length").inputValue(), "86400");

  const own = { injectionSources: "{Alpha=1.2;Delta=0.4;Freq=100.003;refTime=1240000000;h0=5e-26;cosi=0}", blocksRngMed: "51", nCand1: "77" };
  await paste(page, Object.entries(own).map(([name, text]) => `--${name}='${text}'`).join(" ") + " --computeBSGL=false");
  await field(page, "Band from").fill("100");
  await press(page, "Plan the search");
  await see(page, "filled by the planner");
  for (const [name, text] of Object.entries(own)) assert.equal(await page.locator(`#flag-${name}`).inputValue(), text);
  assert.equal(await field(page, "Rank by").inputValue(), "0");
  assert.equal(await page.getByText(/^Warning: /).count(), 0);
  assert.equal(await fact(page, "Sky points"), "1");
  assert.ok(parseFloat(await fact(page, "Expected depth")) > 1);
  // 100.004 Hz over 3,000 years.
  assert.ok(Math.abs(Number(await field(page, "Lowest spin-down").inputValue()) / -1.0563e-9 - 1) < 1e-3);
  await assertUsable(page);
  const folder = scratchFolder();
  for (const path of sfts) cpSync(path, join(folder, basename(path)));
  writeFileSync(join(folder, "planned.cfg"), await copied(page, "Config file"));
  await search(page);
  const result = await download(page, "HS_GCT.out");
  assert.ok(Math.abs(loudestRow(readFileSync(result, "utf8")).freq - SIGNAL.frequency) < 2e-5);
  native(["@planned.cfg", "--fnameout=expected"], folder);
  native(["compare", "expected", result], folder);

  await goTo(page, "Your search");
  await page.reload();
  assert.equal(await field(page, "Target’s δ").inputValue(), answers["Target’s δ"]);
  assert.equal(await fact(page, "Sky points"), "1");
  const planned = page.locator(".path:visible .done", { hasText: "Plan" });
  await planned.waitFor();
  await field(page, "Lowest spin-down").fill("-2e-9");
  await planned.waitFor({ state: "detached" });
  assert.equal(await page.getByText("Expected depth").count(), 0);
});

test("wide-band SFTs are streamed: the worker's memory stays far below their size", async (t) => {
  const megabytes = Number(process.env.WIDE_SFT_MB ?? 300);
  const folder = scratchFolder();
  // Two detectors with 100 SFTs each, of 1,800 bins to the hertz and 8 bytes to the bin.
  const data = `--IFOs=H1,L1 --sqrtSX=4e-24 --fmin=50 --Band=${Math.ceil(megabytes / 2.88)} --startTime=1240000000 --duration=180000`;
  const source = "{Alpha=1.2;Delta=0.4;Freq=100.001;refTime=1240000000;h0=3e-25;cosi=0.3}";
  native(["simulate", ...data.split(" "), "--randSeed=3", "--outSFTdir=.", `--injectionSources=${source}`], folder);
  const page = await visit(t, browser, FORM);
  await pick(page, pathsIn(folder));
  assert.match(await fact(page, "SFTs"), /^200 of 1800/);
  const flags = "--DataFiles1=*.sft --tStack=45000 --nStacksMax=4 --Freq=100 --FreqBand=0.004 --dFreq=4e-6 --skyRegion=(1.2,0.4)".split(" ");
  await paste(page, flags.join(" "));
  await fact(page, "Expected time");
  await search(page);
  assert.ok(Math.abs(loudestRow(readFileSync(await download(page, "HS_GCT.out"), "utf8")).freq - 100.001) < 2e-5);

  const blank = await openModule(t, browser, site, folder);
  const started = blank.waitForEvent("worker");
  await blank.evaluate(
    (args) => new Promise((onProgress, reject) => chirpless.search({ args, files: inputs, onProgress }).catch(reject)),
    [...flags, "--f1dotBand=4e-10", ...LONG_SEARCH, "--threads=1"],
  );
  const memory = await (await started).evaluate(async (glue) => (await (await import(glue)).default()).memory.buffer.byteLength, `${site.page}worker.js`);
  t.diagnostic(`${memory} bytes of memory for ${megabytes} MB of SFTs`);
  assert.ok(memory < 100e6, `${memory} bytes`);
});

test("over plain HTTP, with no WebGPU, locks, caches or clipboard, a search runs all the same", async (t) => {
  const page = await visit(t, browser, FORM.replace("127.0.0.1", PLAIN_HOST));
  assert.deepEqual(await page.evaluate(() => ["gpu", "locks", "clipboard"].filter((name) => name in navigator)), []);
  await see(page, "WebGPU needs HTTPS");
  await pick(page, pathsIn(sample));
  await copied(page, "Command");
  await see(page, "Select this text and copy it");
  await search(page);
  await see(page, /^Finished$/);
});

test("a link's parameters stay text, in the page and in the copied command", async (t) => {
  const name = "<img src=x>'$(touch made)'";
  const page = await visit(t, browser, `${FORM}?${new URLSearchParams({ fnameout: name, FstatMethod: "<b>x", "<b>odd": "1" })}`);
  await see(page, "‘<b>odd’ is not a flag");
  assert.equal(await field(page, "Result file").inputValue(), name);
  assert.equal(await page.locator("main img, main b").count(), 0);
  const words = execute("sh", ["-c", (await copied(page, "Command")).replace("chirpless", "printf '%s\\n'")], scratchFolder());
  assert.deepEqual(words.trimEnd().split("\n"), ["search", `--fnameout=${name}`, "--FstatMethod=<b>x"]);
  await press(page, "Undo");
  assert.equal(await field(page, "Result file").inputValue(), "");
});

test("in real O1 data the hardware injection is first on WebGPU, with LALSuite's 2F", needsShared, async (t) => {
  const folder = join(shared, "data/o1_pulsar3");
  const reference = join(scratchFolder(), "reference.txt");
  execute(join(shared, "tools/lal"), ["HierarchSearchGCT", "@search.cfg", `--fnameout=${reference}`], folder);
  const expected = loudestRow(readFileSync(reference, "utf8"));

  const page = await visit(t, browser, FORM);
  await pick(page, pathsIn(folder));
  await page.getByRole("combobox", { name: "Run on" }).selectOption("gpu");
  await search(page);
  assert.match(await fact(page, "Device"), /WebGPU/);
  const best = loudestRow(readFileSync(await download(page, "HS_GCT.out"), "utf8"));
  assert.deepEqual([best.freq, best.alpha, best.delta], [expected.freq, expected.alpha, expected.delta]);
  assert.ok(Math.abs(best["<2F>"] / expected["<2F>"] - 1) < 0.01, `2F is ${best["<2F>"]}, not ${expected["<2F>"]}`);
});
