// "Your search" keeps what the user typed, says what it changes, and asks when it cannot tell.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { host, launch, scratchFolder } from "./harness.js";
import { assertUsable, button, fact, field, goTo, paste, pathsIn, PHONE, pick, press, see, visit } from "./page-actions.js";
import { sampleFolder } from "./sample.js";

/** @import { Page } from "playwright-core" */

const site = await host();
const sample = sampleFolder();
const sfts = pathsIn(sample).filter((path) => path.endsWith(".sft"));
const browser = await launch({ webgpu: false });
after(() => browser.close());

const FORM = `${site.page}#search`;
const POLYGON = "(1,0.3),(1.4,0.3),(1.4,0.5)";

/** @param {Page} page @param {string[]} labels */
const values = (page, ...labels) => Promise.all(labels.map((label) => page.getByLabel(label, { exact: true }).inputValue()));

/** @param {Page} page @param {string} name */
const row = (page, name) => page.getByRole("list", { name: "Files" }).getByRole("listitem").filter({ has: page.getByText(name, { exact: true }) });

/** @param {Page} page @param {string} label */
const isMarked = async (page, label) => (await field(page, label).getAttribute("aria-invalid")) === "true";

/** @param {Record<string, string>} texts By file name. */
function written(texts) {
  const folder = scratchFolder();
  for (const [name, text] of Object.entries(texts)) writeFileSync(join(folder, name), text);
  return pathsIn(folder);
}

test("files leave typed values alone, and every change can be undone and redone", async (t) => {
  const page = await visit(t, browser, FORM, PHONE);
  const typed = () => values(page, "Point or region", "Step in α", "Segment length", "Segment list", "Frequency range");
  await pick(page, sfts);
  await field(page, "Point or region").fill(POLYGON);
  await field(page, "Step in α").fill("0.1");
  await field(page, "Segment length").clear();
  await field(page, "Segment length").pressSequentially("21600");
  const own = [POLYGON, "0.1", "21600", "", "0.01"];

  await page.reload();
  await pick(page, pathsIn(sample));
  await see(page, "the form does not use segments.txt, sky.txt, search.cfg.");
  assert.deepEqual(await typed(), own);
  await assertUsable(page);

  await press(page, "Use: segments.txt");
  await page.getByText("Changed fields (3)").click();
  await see(page, "Segment length: 21600 → not set");
  const bar = await page.getByRole("group", { name: "Last change" }).boundingBox();
  assert.ok(bar && bar.y > 0 && bar.y + bar.height <= PHONE.viewport.height, "the change is in sight");
  await field(page, "Frequency range").press("End");
  await page.keyboard.type("25");
  const last = [POLYGON, "0.1", "", "segments.txt", "0.0125"];
  await page.keyboard.press("Control+z");
  assert.deepEqual(await typed(), [POLYGON, "0.1", "", "segments.txt", "0.01"]);
  await button(page, "Undo").press("Enter");
  await see(page, "Undone: segments.txt was put into the form.");
  assert.deepEqual(await typed(), own);
  for (const keys of ["Control+Shift+z", "Control+y"]) await page.keyboard.press(keys);
  assert.deepEqual(await typed(), last);
  assert.ok(await button(page, "Redo").isDisabled());

  await press(page, "Use: search.cfg");
  await see(page, "filled from search.cfg");
  await press(page, "Remove all");
  await see(page, "All files were removed.");
  assert.ok(await isMarked(page, "Segment list"));
  for (let step = 0; step < 2; step++) await press(page, "Undo");
  assert.deepEqual(await typed(), last);
  assert.equal(await fact(page, "Detectors"), "H1, L1");
});

test("line lists and noise curves are told from sky grids, and an unclear file is asked about", async (t) => {
  const page = await visit(t, browser, FORM);
  const pairs = "0.5 0.001\n1.0 0.001\n";
  const gwosc = "% frequency type offset first last left right\n0.5 1 0 1 20 0.001 0.001 % Comb\n";
  await pick(page, written({ "a.txt": pairs, "b.txt": gwosc, "c.txt": "0 0\n5 3e-21\n10 4e-23\n", "d.cfg": "Alpha=1\nFreq=7\nh0=1e-25\n" }));
  assert.match(await row(page, "d.cfg").innerText(), /Signals to inject/);
  assert.match(await row(page, "b.txt").innerText(), /Line list, 20 lines/);
  assert.match(await row(page, "c.txt").innerText(), /Noise curve/);
  await see(page, "a.txt is not used until you say");
  assert.deepEqual(await values(page, "Sky grid file"), [""]);
  await assertUsable(page);

  await button(page, "Line list: a.txt").press("Enter");
  await see(page, /Not used: a\.txt, line 1: .*head the columns 'frequency, width'/);
  await press(page, "Undo");
  await press(page, "Sky grid: a.txt");
  await see(page, "a.txt: Sky grid, 2 points.");
  assert.deepEqual(await values(page, "Sky grid", "Sky grid file"), ["3", "a.txt"]);

  await field(page, "Sky grid").selectOption("One point");
  await page.reload();
  await see(page, "Give one point");
  assert.deepEqual(await values(page, "Sky grid", "Sky grid file"), ["", "a.txt"]);
  await field(page, "Point or region").fill("(1,1)");
  await press(page, "Command");
  assert.equal(await page.locator("pre.copied").innerText(), "chirpless search \\\n  --skyRegion='(1,1)'\n");
});

test("a job script fills the form, which shows its sky and marks what a browser lacks", async (t) => {
  const page = await visit(t, browser, FORM);
  const sky = () => field(page, "Sky grid").locator("option:checked").innerText();
  await pick(page, sfts);
  const flags = `--DataFiles1='/data/*.sft' --segmentList=/data/segments.txt --Freq=100 --gridType1=2 --skyRegion=allsky \\
    --ephemEarth=/cvmfs/lal/earth00-40-DE405.dat.gz --ephemSun /cvmfs/lal/sun00-40-DE405.dat.gz`;
  await paste(page, `#SBATCH -n1\nmodule load lal\nsrun -n1 lalpulsar_HierarchSearchGCT ${flags} > log 2>&1`);
  await see(page, "other commands are ignored: module load lal");
  await see(page, "segments.txt is not among your files");
  await button(page, "Go to “Segment list”").waitFor();
  assert.ok(await isMarked(page, "Segment list"));
  assert.match(await sky(), /^Region, spaced by the metric/);

  await field(page, "Sky grid").selectOption("One point");
  await field(page, "Point or region").clear();
  await pick(page, [join(sample, "segments.txt")]);
  await see(page, "Give one point");
  assert.ok(await button(page, "Start the search").isDisabled());
  await field(page, "Point or region").fill("(1.2,0.4)");
  assert.equal(await sky(), "One point");
  await see(page, "This is the built-in ephemeris.");
  await field(page, "ephemSun").fill("/cvmfs/lal/sun00-19-DE405.dat");
  await see(page, /Error: .*add it to the search's files/);
  await see(page, "clear ephemEarth and ephemSun");
  await press(page, "Undo");
  await field(page, "SFT files").fill("V1*.sft");
  await button(page, "Go to “SFT files”").waitFor();
  await press(page, "Undo");
  await paste(page, "--FreqBand=0.01 --dFreq=1e-6 --f1dotBand=1e-9 --df1dot=1e-12 --computeBSGL --getMaxFperSeg --SortToplist=6 --nCand1=4000000", /were put into/);
  await see(page, /Error: --nCand1 takes at most .* 4 GiB/);
  assert.ok((await isMarked(page, "Candidates to keep")) && (await button(page, "Start the search").isDisabled()));
  await press(page, "Undo");
  const templates = await fact(page, "Templates");
  await press(page, "Start the search");
  await see(page, /^Finished$/);

  await goTo(page, "Your search");
  await page.reload();
  await pick(page, written({ "other.sft": "damaged", "notes.md": "Some notes.\n" }));
  await goTo(page, "Runs");
  await press(page, "Copy to the form");
  await see(page, "filled from a past run");
  await see(page, /^3 files, /);
  assert.equal(await fact(page, "Templates"), templates);
  assert.ok(await button(page, "Start the search").isEnabled());
});
