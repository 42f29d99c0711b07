// The page, as a visitor uses it.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { execute, filesIn, host, launch, loudestRow, native, needsShared, open, scratchFolder, shared } from "./harness.js";
import { LONG_SEARCH, sampleFolder } from "./sample.js";

/** @import { Page } from "playwright-core" */

const site = await host();
const sample = sampleFolder();
const withWebGpu = await launch({ webgpu: true });
const withoutWebGpu = await launch({ webgpu: false });
after(() => Promise.all([withWebGpu.close(), withoutWebGpu.close()]));

/** @param {Page} page @param {string} folder */
const pickAll = (page, folder) =>
  page.getByLabel("Choose files").setInputFiles(filesIn(folder).map((name) => join(folder, name)));

/** @param {Page} page @param {string} name */
const fact = (page, name) => page.locator(`dt:text-is("${name}") + dd`).innerText();

/** @param {Page} page @param {string} name */
const press = (page, name) => page.getByRole("button", { name }).click();

/**
 * Waits for the job to end, and gives the text of the status panel.
 * @param {Page} page
 */
async function outcome(page) {
  const panel = page.getByRole("region", { name: "Search status" });
  await panel.filter({ hasNot: page.getByRole("progressbar") }).waitFor();
  return panel.innerText();
}

/**
 * Types the flags, starts the search and waits for its end.
 * @param {Page} page
 * @param {string} flags
 */
async function search(page, flags) {
  await page.getByLabel("Flags").fill(flags);
  await press(page, "Start the search");
  return outcome(page);
}

/**
 * The table's row of that rank, by column heading.
 * @param {Page} page
 * @param {string} rank
 */
async function tableRow(page, rank) {
  const headings = await page.locator("thead th").allInnerTexts();
  const cells = await page.locator(`tbody tr:has(th:text-is("${rank}")) > *`).allInnerTexts();
  return Object.fromEntries(headings.map((heading, column) => [heading, Number(cells[column])]));
}

/**
 * Downloads a result file and gives its path.
 * @param {Page} page
 * @param {string} name
 */
async function download(page, name) {
  const started = page.waitForEvent("download");
  await page.getByText(`Download ${name}`, { exact: true }).click();
  assert.equal((await started).suggestedFilename(), name);
  return (await started).path();
}

/** @param {Page} page */
async function assertPulsarFound(page) {
  assert.match(await outcome(page), /^Pulsar found/);
  const [hidden, best] = [await tableRow(page, "Hidden"), await tableRow(page, "1")];
  assert.ok(Math.abs(best["Frequency (Hz)"] - hidden["Frequency (Hz)"]) < 1e-3, JSON.stringify([hidden, best]));
}

test("the demo finds its pulsar on WebGPU", async (t) => {
  const page = await open(t, withWebGpu, site.page);
  await page.getByText(/WebGPU is emulated here \(.*swiftshader/i).waitFor();
  await page.getByLabel("Run on").selectOption("WebGPU");
  await press(page, "Run the demo");
  await assertPulsarFound(page);
  assert.match(await fact(page, "Device"), /swiftshader.*WebGPU/i);
});

test("without WebGPU the page says so, and the demo runs by keyboard on a phone", async (t) => {
  const page = await open(t, withoutWebGpu, site.page, { viewport: { width: 340, height: 700 } });
  await page.getByText("WebGPU is not available in this browser").waitFor();
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await assertPulsarFound(page);
  assert.equal(await fact(page, "Device"), "CPU engine");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 340);
  await page.locator('[aria-label="Search status"]:focus').waitFor();
});

test("picked files are searched, and the table and downloads match the native program", async (t) => {
  const page = await open(t, withoutWebGpu, site.page);
  await pickAll(page, sample);
  const pasted = "chirpless search \\\n  --computeBSGL --Fstar0sc=15 \\\n  --SortToplist=3 --fnameout='my results'";
  assert.match(await search(page, pasted), /^Search finished/);

  const expected = join(scratchFolder(), "my results");
  native(["@search.cfg", "--computeBSGL", "--Fstar0sc=15", "--SortToplist=3", `--fnameout=${expected}`], sample);
  for (const suffix of ["", "-BSGL"]) {
    native(["compare", expected + suffix, await download(page, `my results${suffix}`)], sample);
  }
  const [shown, loudest] = [await tableRow(page, "1"), loudestRow(readFileSync(expected, "utf8"))];
  assert.equal(shown["Frequency (Hz)"], Number(loudest.freq.toFixed(7)));
  assert.ok(Math.abs(shown["Mean 2F"] - loudest["<2F>"]) < 0.02, `the table shows ${shown["Mean 2F"]}`);
});

test("a long search shows its rate and time left, and can be cancelled", async (t) => {
  const page = await open(t, withoutWebGpu, site.page);
  await pickAll(page, sample);
  await page.getByLabel("Flags").fill(LONG_SEARCH.join(" "));
  await press(page, "Start the search");
  await page.locator('dt:text-is("Time left") + dd', { hasText: /\d (s|min)/ }).waitFor();
  assert.match(await fact(page, "Templates/s"), /^\d/);
  assert.ok(await page.getByRole("button", { name: "Run the demo" }).isDisabled());
  await press(page, "Cancel");
  await page.getByRole("heading", { name: "Cancelled" }).waitFor();
  assert.match(await search(page, ""), /^Search finished/);
});

test("errors and warnings are shown as text, and the form keeps what it holds", async (t) => {
  const page = await open(t, withoutWebGpu, site.page);
  assert.match(await search(page, ""), /pick a config file/);
  assert.match(await search(page, "--Freq='100"), /quotation mark/);

  const markup = "<img src=x>";
  const config = join(scratchFolder(), `${markup}.cfg`);
  writeFileSync(config, `${readFileSync(join(sample, "search.cfg"))}<b>odd</b> = 1\n`);
  await pickAll(page, sample);
  await page.getByLabel("Choose files").setInputFiles(config);
  assert.match(await search(page, ""), /several config files/);

  await press(page, "Remove search.cfg");
  assert.match(await search(page, `--segmentList='${markup}'`), /could not run[^]*<img src=x>/);
  assert.equal(await page.getByLabel("Flags").inputValue(), `--segmentList='${markup}'`);
  assert.match(await search(page, ""), /^Search finished[^]*Warning: .*<b>odd<\/b>/);
  assert.equal(await page.locator("main img, main b").count(), 0);
});

test("in real O1 data the hardware injection is first, with LALSuite's 2F", needsShared, async (t) => {
  const folder = join(shared, "data/o1_pulsar3");
  const reference = join(scratchFolder(), "reference.txt");
  execute(join(shared, "tools/lal"), ["HierarchSearchGCT", "@search.cfg", `--fnameout=${reference}`], folder);
  const expected = loudestRow(readFileSync(reference, "utf8"))["<2F>"];

  const page = await open(t, withWebGpu, site.page);
  await pickAll(page, folder);
  for (const device of ["WebGPU", "CPU engine"]) {
    await page.getByLabel("Run on").selectOption(device);
    assert.match(await search(page, ""), /^Search finished/);
    assert.ok((await fact(page, "Device")).includes(device));
    const best = await tableRow(page, "1");
    assert.deepEqual([best["Frequency (Hz)"], best["α (rad)"], best["δ (rad)"]], [108.8571594, 3.1132, -0.5836]);
    assert.ok(Math.abs(best["Mean 2F"] / expected - 1) < 0.01, `2F is ${best["Mean 2F"]}, not ${expected}`);
    t.diagnostic(`${device}: 2F ${best["Mean 2F"]}, LALSuite ${expected}`);
  }
});
