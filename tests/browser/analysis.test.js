// The steps around a search, each against the native command.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";

import { host, launch, native, needsShared, resultRows, scratchFolder, shared } from "./harness.js";
import { assertUsable, button, download, fact, field, goTo, paste, pathsIn, PHONE, pick, press, see, visit } from "./page-actions.js";

/** @import { Page } from "playwright-core" */

const site = await host();
const browser = await launch({ webgpu: true });
after(() => browser.close());

const folder = scratchFolder();
const run = (/** @type {string} */ line) => native(line.split(/\s+/), folder);
run(`simulate --IFOs=H1,L1 --sqrtSX=1e-23 --fmin=49.9 --Band=0.25 --startTime=1300000000 --duration=86400 --randSeed=1 --outSFTdir=.
  --injectionSources={Alpha=1;Delta=0.5;Freq=50.003;refTime=1300043200;h0=2e-24;cosi=0.5} --lines=H1:50.012:1.5e-24`);
writeFileSync(join(folder, "H1-lines.csv"), "50.012,0,0,1,1,0,0,Fan\n");
const inputs = pathsIn(folder);
run(`split --DataFiles1=${folder}/*.sft --tStack=21600 --nStacksMax=4 --Freq=50 --FreqBand=0.03 --dFreq=2e-5 --skyRegion=(1,0.5)
  --f1dot=-1e-9 --f1dotBand=2e-9 --df1dot=1e-9 --FstatMethod=ResampBest --nCand1=300 --toplistBand=0.005 --device=cpu
  --units=2 --unitBand=0.015 --out=campaign`);
run("run campaign --device=cpu");
run("merge campaign --fnameout=merged");
run("cluster merged --lines=H1-lines.csv --drop=line,detector,segment --output=candidates.txt --device=cpu");
const expected = JSON.parse(run("follow-up candidates.txt --top=30 --json --device=cpu")).candidates;

/** @param {Page} page @param {string} name */
const step = (page, name) => page.getByRole("region", { name, exact: true });

/** @param {Page} page @param {string} name */
const downloaded = async (page, name) => readFileSync(await download(page, name), "utf8");

/**
 * Types a step's settings, by their flags.
 * @param {Page} page
 * @param {string} name
 * @param {Record<string, string>} flags
 */
async function set(page, name, flags) {
  if (!(await step(page, name).locator("details[open]").count())) await step(page, name).locator("summary").press("Enter");
  for (const [flag, text] of Object.entries(flags)) await step(page, name).locator(`label:has(code:text-is("${flag}")) input`).fill(text);
}

/**
 * Takes a step by the keyboard, and waits for its result.
 * @param {Page} page
 * @param {string} name
 * @param {Record<string, string>} [flags]
 */
async function take(page, name, flags) {
  if (flags) await set(page, name, flags);
  await step(page, name).locator(".step-head > button").press("Enter");
  await step(page, name).getByText(/: finished\.$|^Error/).waitFor();
}

/** @param {Page} page */
const storedKeys = (page) =>
  page.evaluate(async () => {
    const result = (/** @type {IDBRequest} */ request) => new Promise((done) => (request.onsuccess = () => done(request.result)));
    return result((await result(indexedDB.open("chirpless-runs"))).transaction("items").objectStore("items").getAllKeys());
  });

/** Reloads once what has been written is stored. @param {Page} page */
const reload = (page) => storedKeys(page).then(() => page.reload());

/**
 * Starts a step, and stops it at the first checkpoint with `part` in it, however fast the machine is. Gives its text.
 * @param {Page} page
 * @param {string} name
 * @returns {Promise<string>}
 */
const stopAtCheckpoint = (page, name, part = "") =>
  step(page, name).locator(".step-head > button").evaluate((/** @type {HTMLElement} */ toggle, part) => new Promise((resolve, reject) => {
    const listen = /** @type {Function} */ (Object.getOwnPropertyDescriptor(Worker.prototype, "onmessage")?.set);
    Object.defineProperty(Worker.prototype, "onmessage", {
      set(listener) {
        let isStopped = false;
        listen.call(this, (/** @type {MessageEvent} */ event) => {
          if (!isStopped) listener(event);
          if (event.data.result?.step && !isStopped) reject(new Error("the step ended without such a checkpoint"));
          const text = new TextDecoder().decode(event.data.checkpoint);
          if (!text || !text.includes(part) || isStopped) return;
          isStopped = true;
          toggle.click();
          resolve(text);
        });
      },
    });
    toggle.click();
  }), part);

/** @param {number} own @param {number} other @param {number} tolerance */
const assertClose = (own, other, tolerance) => assert.ok(Math.abs(own / other - 1) < tolerance, `${own} and ${other}`);

/** @param {typeof expected} candidates */
function assertVerdicts(candidates) {
  candidates.forEach((/** @type {any} */ { verdict, start }, /** @type {number} */ at) =>
    assert.deepEqual([verdict, start], [expected[at].verdict, expected[at].start]),
  );
  assert.equal(candidates[0].verdict, "confirmed");
  assertClose(candidates[0].twoF, expected[0].twoF, 1e-3);
  assertClose(candidates[0].h0.value, expected[0].h0.value, 1e-2);
}

test("a campaign's merged result goes through every later step, and each survives a reload", async (t) => {
  const page = await visit(t, browser, `${site.page}#search`);
  await pick(page, [...inputs, join(folder, "merged")]);
  await press(page, "Open merged");
  await see(page, `${resultRows(readFileSync(join(folder, "merged"), "utf8")).length} in all`);
  const table = page.locator(".candidates");

  await t.test("clustering, with the form's known lines", async () => {
    assert.ok(await button(page, "Follow up the best").isDisabled());
    await take(page, "Clustering");
    const rows = [await downloaded(page, "merged-candidates.txt"), readFileSync(join(folder, "candidates.txt"), "utf8")].map(resultRows);
    assert.deepEqual(rows[0], rows[1]);
    await press(page, "All");
    await press(page, "Clusters");
    await table.getByRole("cell", { name: /known line/ }).first().click();
    await see(page, /^Marked: .*\(Fan\)/);
    await see(page, "Spectrum at the candidate");
  });

  await t.test("one candidate's follow-up stays", async () => {
    const row = table.locator('[aria-current="true"]');
    const rank = await row.getByRole("cell").first().innerText();
    await button(page, "Follow up").dblclick();
    await see(page, /^Rejected: /);
    await row.click();
    await see(page, /^Rejected: /);
    await reload(page);
    await press(page, "Clusters");
    await table.getByRole("cell", { name: /known line/ }).first().click();
    assert.equal(JSON.parse(await downloaded(page, `merged-${rank}-follow-up.json`)).candidates[0].verdict, "rejected");
  });

  await t.test("a follow-up that is stopped continues after a reload", async () => {
    await set(page, "Follow-up", { top: "30" });
    await stopAtCheckpoint(page, "Follow-up");
    await see(page, /^Stopped at [1-9]\d%/);
    await reload(page);
    await button(page, "Continue").waitFor();
    await take(page, "Follow-up");
    const { candidates } = JSON.parse(await downloaded(page, "merged-follow-up.json"));
    assert.equal(candidates.length, 30);
    assertVerdicts(candidates);
    await field(page, "Filter Verdict").fill("confirmed");
    await see(page, "1 of 30 shown");
    await table.press("Home");
    await see(page, "Peak in frequency and spin-down");
    assert.match(await fact(page, "Strain h₀"), /±/);
  });

  await t.test("limits and the report", async () => {
    await take(page, "Upper limits", { injections: "2" });
    await see(page, /^Error: .*10/);
    await take(page, "Upper limits", { injections: "40", band: "0.01", templates: "200" });
    const whole = JSON.parse(await downloaded(page, "merged-limits.json"));
    // Each start goes on from the injections of the one before.
    const first = await stopAtCheckpoint(page, "Upper limits", "trial");
    await reload(page);
    await button(page, "Continue").waitFor();
    const second = await stopAtCheckpoint(page, "Upper limits", "trial");
    assert.ok(second.startsWith(first) && second.length > first.length);
    await reload(page);
    await button(page, "Continue").waitFor();
    await take(page, "Upper limits");
    await button(page, "Set upper limits").waitFor();
    assert.deepEqual(JSON.parse(await downloaded(page, "merged-limits.json")), whole);
    const { bands } = whole;
    const own = JSON.parse(run("sensitivity merged --lines=H1-lines.csv --injections=40 --band=0.01 --templates=200 --json --device=cpu")).bands;
    const marks = (/** @type {any[]} */ all) => all.map(({ frequency, mark, injected }) => [frequency, mark, injected]);
    assert.deepEqual(marks(bands), marks(own));
    assertClose(bands.at(-1).upperLimit.value, own.at(-1).upperLimit.value, 0.02);
    await take(page, "Report", { title: "<b>Ours" });
    await reload(page);
    const report = await downloaded(page, "merged-report.html");
    for (const part of ["<h1>&lt;b&gt;Ours", "<h2>Upper limits", "Confirmed: ", "(Fan)", "--top=30"]) assert.ok(report.includes(part), part);
    assert.equal(await page.locator(".path:visible .done").count(), 5);
    await page.setViewportSize(PHONE.viewport);
    await assertUsable(page);
  });

  await t.test("the same clustering again outdates nothing", async () => {
    await take(page, "Clustering");
    await reload(page);
    assert.ok((await downloaded(page, "merged-report.html")).includes("Confirmed: "));
    assert.equal(await page.getByText("of an earlier clustering").count(), 0);
  });

  await t.test("other known lines outdate the steps", async () => {
    await press(page, "Remove the line lists");
    await step(page, "Clustering").getByText(": finished.").waitFor();
    assert.equal(await fact(page, "Mark: line"), "0");
    for (const text of ["of an earlier clustering", "set with other known lines", "since this report was written"]) await see(page, text);
  });

  await t.test("a copy to the form has the run's present line lists", async () => {
    await field(page, "Add line lists").setInputFiles({ name: "more.txt", mimeType: "", buffer: Buffer.from("0.5 0.001\n1.0 0.001\n") });
    await see(page, "Known lines: more.txt");
    await press(page, "Copy to the form");
    await see(page, "filled from a past run");
    assert.deepEqual(await page.locator('.file-list li:has-text("Line list") .name').allInnerTexts(), ["more.txt"]);
    assert.equal(await page.getByText("What does it contain?").count(), 0);
    await goTo(page, "Runs");
  });

  await t.test("a double-click does not delete, and deleting leaves nothing", async () => {
    await button(page, "Delete").dblclick();
    await button(page, "Delete").press("Enter");
    assert.notDeepEqual(await storedKeys(page), []);
    await press(page, "Delete for good");
    await see(page, "None yet");
    assert.deepEqual(await storedKeys(page), []);
  });
});

test("clustering, follow-up and limits give the same on WebGPU", async (t) => {
  const page = await visit(t, browser, `${site.page}#search`);
  await pick(page, [...inputs, join(folder, "merged")]);
  await page.getByRole("combobox", { name: "Run on" }).selectOption("gpu");
  await press(page, "Open merged");
  await take(page, "Clustering");
  assert.match(await fact(page, "Device"), /WebGPU/);
  await take(page, "Follow-up", { top: "1" });
  assertVerdicts(JSON.parse(await downloaded(page, "merged-follow-up.json")).candidates);
  await take(page, "Upper limits", { injections: "10", templates: "200", threshold: "20", h0: "3e-24" });
  const { trials } = JSON.parse(await downloaded(page, "merged-limits.json"));
  const own = JSON.parse(run("sensitivity merged --lines=H1-lines.csv --injections=10 --templates=200 --threshold=20 --h0=3e-24 --json --device=cpu")).trials;
  assert.deepEqual([trials.length, own.length], [10, 10]);
  trials.forEach((/** @type {any} */ trial, /** @type {number} */ at) => assertClose(trial.twoF, own[at].twoF, 1e-2));
});

test("a table from elsewhere is followed up, and SFTs are cleaned, without a search", async (t) => {
  const flags = "--DataFiles1=*.sft --tStack=21600 --nStacksMax=4 --Freq=50 --FreqBand=0.03 --dFreq=2e-5 --skyRegion=(1,0.5) --device=cpu";
  const page = await visit(t, browser, `${site.page}#search?${flags.replaceAll(" --", "&").slice(2)}`);
  await pick(page, inputs);
  const own = scratchFolder();
  const table = join(own, "theirs, best.txt");
  writeFileSync(table, "50.003 1 0.5 0\n50.02 1 0.5 0\n");
  await field(page, "Choose a table").setInputFiles(table);
  await take(page, "Candidates from elsewhere");
  const { candidates } = JSON.parse(await downloaded(page, "follow-up.json"));
  const theirs = JSON.parse(native(["follow-up", ...flags.split(" "), `--candidates=${table}`, "--json"], folder)).candidates;
  const verdicts = [candidates, theirs].map((all) => all.map((/** @type {any} */ it) => it.verdict));
  assert.deepEqual(verdicts[0], verdicts[1]);
  assert.equal(candidates[0].verdict, "confirmed");
  assertClose(candidates[0].twoF, theirs[0].twoF, 1e-3);

  await take(page, "Cleaning", { widen: "0.02", seed: "3" });
  await see(page, "2 files were replaced");
  await see(page, "are not those of this follow-up");
  // A second attempt starts from the originals.
  await take(page, "Cleaning", { widen: "0.001" });
  await page.getByRole("button", { name: "Use the cleaned SFTs", disabled: true }).waitFor();
  await set(page, "Spectrum and lines", { blocksRngMed: "51" });
  const sft = basename(inputs.filter((path) => path.endsWith(".sft"))[0]);
  const total = run(`clean --lines=H1-lines.csv --widen=0.001 --seed=3 --outDir=${own} *.sft`).match(/H1: replaced (.*)/)?.[1];
  assert.equal(await fact(page, "Replaced in H1"), total);
  const lastBins = (/** @type {string} */ path) => readFileSync(path).subarray(-8 * 450);
  await reload(page);
  await see(page, "2 files were added");
  await see(page, "These SFTs are already cleaned");
  assert.equal(await step(page, "Spectrum and lines").getByLabel("running median").inputValue(), "51");
  assert.deepEqual(lastBins(await download(page, sft)), lastBins(join(own, sft)));
  assert.notDeepEqual(lastBins(join(own, sft)), lastBins(join(folder, sft)));
  await see(page, /^Candidate 1, at 50\.00\d+ Hz\. Confirmed/);
  await assertUsable(page);

  const isStored = async () => (await storedKeys(page)).includes("steps/clean/result");
  const discard = page.locator(".card", { has: step(page, "Cleaning") }).getByRole("button", { name: "Discard", exact: true });
  await discard.dblclick();
  await discard.press("Enter");
  assert.ok(await isStored());
  await press(page, "Discard for good");
  assert.ok(!(await isStored()));
});

test("LALSuite's result finds its config file by name, and no follow-up that is only among the files", async (t) => {
  const config = "DataFiles1=/data/*.sft tStack=21600 nStacksMax=4 Freq=50 FreqBand=0.01 dFreq=2e-5 skyRegion=(1,0.5) refTime=1300043200";
  const header = "%% argv[0]: 'lalpulsar_HierarchSearchGCT'\n%% argv[1]: '@/run/search.cfg'\n%% candidates selected by <2F> as toplist statistic\n";
  const texts = {
    out: `${header}%% columns:\n%% freq alpha delta f1dot f2dot nc <2F>\n50.003 1 0.5 0 0 4 195\n%DONE\n`,
    "search.cfg": config.replaceAll(" ", "\n"),
    "out-follow-up.json": "{}",
  };
  const own = scratchFolder();
  for (const [name, text] of Object.entries(texts)) writeFileSync(join(own, name), text);
  const page = await visit(t, browser, `${site.page}#search`);
  await pick(page, [...inputs, ...pathsIn(own)]);
  await field(page, "Choose a table").setInputFiles(join(own, "out"));
  await take(page, "Candidates from elsewhere");
  assert.equal(await fact(page, "Confirmed"), "1");
  await press(page, "Open out");
  await take(page, "Upper limits", { injections: "10" });
  assert.match(await step(page, "Upper limits").innerText(), /from 50 to 50.01 Hz: a signal is confirmed/);
});

test("a pasted search for a binary keeps its orbit, in the form, the table, the follow-up and a plan", async (t) => {
  const own = scratchFolder();
  const orbit = "orbitasini=0.02;orbitPeriod=20000;orbitTp=1300040000";
  native([
    ..."simulate --IFOs=H1,L1 --sqrtSX=1e-23 --fmin=49.9 --Band=0.25 --startTime=1300000000 --duration=86400 --randSeed=1 --outSFTdir=.".split(" "),
    `--injectionSources={Alpha=1;Delta=0.5;Freq=50.003;refTime=1300043200;h0=2e-24;cosi=0.5;${orbit}}`,
  ], own);
  const page = await visit(t, browser, `${site.page}#search`);
  await pick(page, pathsIn(own));
  await paste(page, `chirpless search --DataFiles1='*.sft' --tStack=21600 --nStacksMax=4 --Freq=50.002 --FreqBand=0.002 --dFreq=2e-5 \\
    --skyRegion='(1,0.5)' --orbitasini=0.01 --orbitasiniBand=0.02 --dorbitasini=0.005 --orbitPeriod=20000 --orbitTp=1300040000 --mismatch1=0.1`);
  await press(page, "Start the search");
  const result = await downloaded(page, "HS_GCT.out");
  for (const flag of ["--orbitasiniBand=0.02", "--mismatch1=0.1"]) assert.ok(result.includes(flag), flag);
  const best = page.locator(".candidates tbody tr", { hasText: "50.0030000" }).first();
  await best.click();
  assert.deepEqual((await best.getByRole("cell").allInnerTexts()).slice(-3), ["0.020000", "20000.000", "1300040000.00"]);
  assert.equal(await fact(page, "a sin i (light-s)"), "0.020000");
  await press(page, "Follow up");
  const [followed] = JSON.parse(await downloaded(page, "HS_GCT.out-1-follow-up.json")).candidates;
  assert.deepEqual([followed.verdict, followed.start.orbit.period], ["confirmed", 20000]);
  await see(page, "Spectrum at the candidate");

  await goTo(page, "Your search");
  await take(page, "Candidates from elsewhere", { candidates: "{50.003 1 0.5 0}" });
  await see(page, "the candidates have none");
  assert.equal(await page.getByText(/^Stopped/).count(), 0);
  await page.getByText("Let the planner set it up").click();
  for (const [label, text] of Object.entries({ "Target’s α": "1", "Target’s δ": "0.5" })) await field(page, label).fill(text);
  await press(page, "Plan the search");
  assert.ok(Number(await fact(page, "Orbits")) > 1);
  assert.equal(await page.locator("#flag-dorbitasini").count(), 0);
  await page.locator("#flag-orbitasiniBand").fill("0.2");
  await page.getByText("Expected depth").waitFor({ state: "detached" });
});

test("a long result opens without its data, and sorts and filters all its rows", async (t) => {
  const count = 120_000;
  const rows = Array.from({ length: count }, (_, at) => `${50 + ((at * 7919 + 1) % count) * 1e-6} 1 0.5 0 0 0 ${(5 + at * 1e-3).toFixed(3)}\n`);
  // As LALSuite writes it, with flags in a config file that is not here.
  const header = "%% argv[0]: 'lalpulsar_HierarchSearchGCT'\n%% argv[1]: '@gone.cfg'\n%% candidates selected by <2F> as toplist statistic\n";
  const text = `${header}%% columns:\n%% freq alpha delta f1dot f2dot nc <2F>\n${rows.join("")}`;
  const files = Object.entries({ "long.gz": gzipSync(`${text}%DONE\n`), cut: Buffer.from(text.slice(0, 9000)) });
  const page = await visit(t, browser, `${site.page}#search`);
  await field(page, "Choose files").setInputFiles(files.map(([name, buffer]) => ({ name, buffer, mimeType: "" })));
  await press(page, "Open cut");
  await see(page, /^Error: .*cut/);
  await goTo(page, "Your search");
  await press(page, "Open long.gz");
  await see(page, "120000 in all");
  for (const text of ["add the search’s SFTs", /^Warning: .*gone\.cfg/, "Distribution of the candidates"]) await see(page, text);
  await press(page, "Frequency (Hz)");
  await page.locator('[aria-rowindex="3"]').getByRole("cell", { name: "50.0000000" }).waitFor();
  const frequencies = await page.locator(".candidates tbody td:nth-child(3)").allInnerTexts();
  assert.deepEqual(frequencies, frequencies.map((_, at) => (50 + at * 1e-6).toFixed(7)));
  await field(page, "Filter Mean 2F").fill("<6");
  await see(page, "1000 of 120000 shown");
});

test("GWOSC's strain becomes the native program's SFTs, and they are inspected", needsShared, async (t) => {
  const strain = pathsIn(join(shared, "data/strain")).filter((path) => path.endsWith(".hdf5"));
  const flags = { "sft-duration": "2", "start-freq": "30", band: "70", "window-param": "0.5" };
  const made = scratchFolder();
  const [segments, gates] = [scratchFolder(), scratchFolder()].map((lists) => join(lists, "times.txt"));
  writeFileSync(segments, "1126259448 1126259474\n");
  writeFileSync(gates, "1126259462.4 0.2\n");
  const given = Object.entries({ ...flags, segments, gates }).map(([flag, text]) => `--${flag}=${text}`);
  native(["make-sfts", ...given, ...strain], made);
  const names = pathsIn(made).map((path) => path.slice(made.length + 1));
  native(["inspect", "--outDir=look", ...names], made);

  const page = await visit(t, browser, `${site.page}#search`, PHONE);
  /** @type {string[]} */
  const requests = [];
  page.context().on("request", (request) => requests.push(request.url()));
  await pick(page, strain);
  assert.ok(!requests.some((url) => url.includes("strain_bg")), "the HDF5 reader waits for its first use");
  await take(page, "SFTs from strain");
  await see(page, /^Error: .*1800/);
  await field(page, "Choose segment lists").setInputFiles(segments);
  await field(page, "Choose gate lists").setInputFiles(gates);
  await take(page, "SFTs from strain", flags);
  await page.getByRole("row", { name: /^H1 13 .* 26 of \d+ 1 / }).waitFor();
  assert.ok(requests.some((url) => url.includes("strain_bg")));
  assert.equal(await fact(page, "Detectors"), "H1, L1");
  await take(page, "Spectrum and lines");

  await reload(page);
  assert.equal(await fact(page, "Detectors"), "H1, L1");
  const numbers = (/** @type {string} */ text) => text.split("\n").filter((line) => /^\d/.test(line)).flatMap((line) => line.split(/[ ,]/).slice(0, 2).map(Number));
  for (const name of ["H1-spectrum.txt", "L1-spectrum.txt", "H1-lines.csv"]) {
    const [own, other] = [await downloaded(page, name), readFileSync(join(made, "look", name), "utf8")].map(numbers);
    assert.ok(own.length > 0 && own.length === other.length, name);
    own.forEach((value, at) => value === other[at] || assertClose(value, other[at], 1e-5));
  }
  native(["validate", await download(page, names[0])], made);
  await press(page, "Use the lines as known lines");
  await see(page, /^Line list, \d+ line/);
  await assertUsable(page);
});
