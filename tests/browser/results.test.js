// The plots and the table of candidates.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";

import { host, launch, loudestRow, native, openModule, resultRows, scratchFolder } from "./harness.js";
import { assertUsable, button, download, fact, field, paste, pathsIn, PHONE, pick, press, see, visit } from "./page-actions.js";

/** @import { Locator, Page } from "playwright-core" */

const site = await host();
const browser = await launch({ webgpu: false });
after(() => browser.close());

const SIGNAL = "{Alpha=1;Delta=0.5;Freq=50.003;refTime=1300086400;h0=1e-24;cosi=0.5}";
const SEARCH = `--DataFiles1=*.sft --tStack=43200 --nStacksMax=4 --refTime=1300086400 --Freq=50 --FreqBand=0.02 --dFreq=1e-5
  --skyRegion=(0.9,0.4),(1.1,0.4),(1.1,0.6),(0.9,0.6) --gridType1=0 --dAlpha=0.05 --dDelta=0.05 --f1dot=-1e-9
  --f1dotBand=2e-9 --df1dot=5e-10 --FstatMethod=ResampBest --computeBSGL --Fstar0sc=30 --oLGX=0.1,0.1 --SortToplist=3
  --getMaxFperSeg --fnameout=top`.split(/\s+/);

const folder = scratchFolder();
const data = "--IFOs=H1,L1 --sqrtSX=1e-23 --fmin=49.9 --Band=0.25 --startTime=1300000000 --duration=172800 --randSeed=1";
native(["simulate", ...data.split(" "), "--outSFTdir=.", `--injectionSources=${SIGNAL}`, "--lines=H1:50.012:8e-25"], folder);
const sfts = pathsIn(folder);

/** @param {Page} page @param {string} title */
const plot = (page, title) => page.locator("figure.plot").filter({ has: page.getByText(title, { exact: true }), visible: true });

/** @param {Locator} figure */
const picture = (figure) => figure.locator("canvas").evaluate((canvas) => /** @type {HTMLCanvasElement} */ (canvas).toDataURL());

/**
 * Does something, and waits until the figure looks different.
 * @param {Locator} figure
 * @param {() => Promise<unknown>} act
 */
async function redrawn(figure, act) {
  const before = await picture(figure);
  await act();
  for (let frames = 0; (await picture(figure)) === before; frames++) {
    assert.ok(frames < 300, "the plot is drawn anew");
    await figure.evaluate(() => new Promise(requestAnimationFrame));
  }
}

/** @param {Locator} figure @param {"SVG" | "PNG"} format */
async function saved(figure, format) {
  const started = figure.page().waitForEvent("download");
  await figure.getByRole("button", { name: `Save as ${format}` }).click();
  return readFileSync(await (await started).path());
}

/**
 * The numbers in a column of the rows that are in the document.
 * @param {Page} page
 * @param {number} column From 1.
 */
async function cells(page, column) {
  const texts = await page.locator(`.candidates tbody td:nth-child(${column})`).allInnerTexts();
  return texts.map((text) => Number(text.replace("−", "-")));
}

test("30,000 candidates sort, filter, scroll, plot and download", async (t) => {
  const page = await visit(t, browser, `${site.page}#search`, { deviceScaleFactor: 2 });
  await pick(page, sfts);
  await see(page, "Noise spectrum");
  assert.equal(await fact(page, "Detectors"), "H1, L1");
  await paste(page, [...SEARCH.map((arg) => `'${arg}'`), "--nCand1=30000"].join(" "));
  await press(page, "Start the search");
  await see(page, "30000 in all");
  const file = readFileSync(await download(page, "top"), "utf8");
  const [rows, loudest] = [resultRows(file), loudestRow(file)];
  const table = page.locator(".candidates");

  await t.test("the table", async () => {
    assert.ok((await cells(page, 1)).length < 50);
    assert.ok(Math.abs((await cells(page, 3))[0] - loudest.freq) < 1e-7);
    await table.evaluate((element) => element.scrollTo(0, element.scrollHeight));
    await table.getByRole("cell", { name: "30000", exact: true }).waitFor();

    await press(page, "Frequency (Hz)");
    await table.locator('[aria-sort="ascending"]', { hasText: "Frequency" }).waitFor();
    await table.locator('[aria-rowindex="3"]').waitFor();
    assert.ok(Math.abs((await cells(page, 3))[0] - rows[0].freq) < 1e-7);
    await field(page, "Filter Frequency (Hz)").fill("50.002005 .. 50.004005");
    await field(page, "Filter Mean 2F").fill(">20");
    const passing = rows.filter((row) => Math.abs(row.freq - 50.003005) <= 1e-3 && row["<2F>"] >= 20);
    await see(page, `${passing.length} of 30000 shown`);
    const filtered = readFileSync(await download(page, "filtered.csv"), "utf8").trimEnd().split("\n");
    assert.match(filtered.slice(0, 2).join("\n"), /^"rank","<2F>","freq",.*,provenance\n.*,"# .*--nCand1=30000/);
    assert.deepEqual(filtered.slice(1).map((line) => Number(line.split(",")[2])), passing.map((row) => row.freq));
    await field(page, "Filter Mean 2F").fill("loud");
    await see(page, "A filter is");
    for (const name of ["Mean 2F", "Frequency (Hz)"]) await field(page, `Filter ${name}`).fill("");
    const spinDown = (/** @type {number} */ value) => rows.filter((row) => Math.abs(row.f1dot - value) < 1e-13).length;
    /** @type {[string, string, number][]} */
    const filters = [["Rank", "<8", 7], ["Rank", "<=8", 8], ["Rank", ">29990", 10], ["Rank", "", NaN], ["Spin-down (Hz/s)", "0", spinDown(0)], ["Spin-down (Hz/s)", "-1e-9", spinDown(-1e-9)]];
    for (const [name, text, count] of filters) {
      await field(page, `Filter ${name}`).fill(text);
      await see(page, text ? new RegExp(`^${count} of 30000 shown`) : "30000 in all");
    }
    assert.ok(spinDown(0) > 0 && spinDown(-1e-9) > 0);
    await field(page, "Filter Spin-down (Hz/s)").clear();
    await press(page, "Rank");

    const csv = readFileSync(await download(page, "top.csv"), "utf8").trimEnd().split("\n");
    assert.deepEqual([csv.length, Number(csv[1].split(",")[0])], [30_001, loudest.freq]);
  });

  await t.test("a plot", async () => {
    const figure = plot(page, "Loudness along the band");
    const canvas = figure.locator("canvas");
    assert.ok(await canvas.evaluate((it) => /** @type {HTMLCanvasElement} */ (it).width === 2 * it.clientWidth));
    await canvas.press("ArrowRight");
    const readOut = await figure.getByRole("status").innerText();
    assert.ok(Math.abs(Number(/Frequency ([\d.]+) Hz/.exec(readOut)?.[1]) - loudest.freq) < 1e-4, readOut);
    const spot = await figure.locator(".plot-spot").boundingBox();
    assert.ok(spot);
    await canvas.press("Escape");
    await page.mouse.move(spot.x + 6, spot.y + 2);
    await figure.getByRole("status").getByText("Mean 2F").waitFor();

    const whole = await picture(figure);
    assert.match(String(await saved(figure, "SVG")), /^<svg.*>50\.018</s);
    await redrawn(figure, async () => {
      await page.mouse.move(spot.x - 15, spot.y + 20);
      await page.mouse.down();
      await page.mouse.move(spot.x + 25, spot.y + 150);
      await page.mouse.up();
    });
    assert.doesNotMatch(String(await saved(figure, "SVG")), />50\.018</);
    assert.equal((await saved(figure, "PNG")).readUInt32BE(16), 1440);
    await redrawn(figure, () => canvas.press("0"));
    assert.equal(await picture(figure), whole);
    await redrawn(figure, () => page.emulateMedia({ colorScheme: "dark" }));
  });

  await t.test("clusters", async () => {
    await press(page, "Clusters");
    await table.getByRole("cell", { name: "one detector", exact: true }).first().click();
    await see(page, /Marked: H1 alone sees/);
    await field(page, "Add line lists").setInputFiles({ name: "H1.csv", mimeType: "text/csv", buffer: Buffer.from("50.012,0,0,1,1,0,0,<b>Fan\n") });
    await see(page, "(<b>Fan)");
    await field(page, "Filter Marks").fill("line");
    await see(page, /^\d+ of \d+ shown/);
    const marks = await table.locator("tbody td:nth-child(4)").allInnerTexts();
    assert.ok(marks.length > 0 && marks.every((text) => text.includes("known line")), String(marks));
    await field(page, "Filter Marks").fill("none");
    await see(page, /^1 of \d+ shown/);
    assert.ok(Math.abs((await cells(page, 3))[0] - 50.003) < 1e-4);
  });

  await t.test("the other toplist", async () => {
    await page.getByRole("group", { name: "Ranked by" }).getByRole("button", { name: "BSGL" }).click();
    await see(page, "30000 in all");
    await table.locator('[aria-rowindex="3"]').waitFor();
    const others = resultRows(readFileSync(await download(page, "top-BSGL"), "utf8"));
    const best = others.reduce((best, row) => (row.log10BSGL > best.log10BSGL ? row : best));
    assert.ok(Math.abs((await cells(page, 3))[0] - best.freq) < 1e-7);
    assert.ok(Math.abs(best.freq - 50.003) < 5e-4, "the signal is first, and not the line");
  });
});

test("on a phone, the keyboard looks into a candidate and follows it up", async (t) => {
  const page = await visit(t, browser, `${site.page}#demo?seconds=0`, PHONE);
  await page.locator(".term").first().press("Enter");
  const note = await page.locator(".term-note:popover-open").boundingBox();
  assert.ok(note && note.x >= 0 && note.x + note.width <= PHONE.viewport.width);
  await page.keyboard.press("Escape");

  await press(page, "Hide a pulsar and find it");
  await page.locator(".candidates").press("Home");
  await page.getByRole("heading", { name: "Candidate 1", exact: true }).waitFor();
  const segments = plot(page, "Each segment and detector");
  await redrawn(segments, () => segments.locator("canvas").press("+"));
  await segments.locator("canvas").press("ArrowRight");
  assert.match(await segments.getByRole("status").innerText(), /^Together\nSegment \d+\n2F [\d.]+$/);
  await button(page, "Follow up").press("Enter");
  await see(page, /^Confirmed: /);
  assert.match(await fact(page, "Strain h₀"), /±.*×10⁻²/);
  await assertUsable(page);
});

test("the module clusters and follows up as the command does", async (t) => {
  const page = await openModule(t, browser, site, folder);
  const { clusters, followed } = await page.evaluate(async (args) => {
    const job = { args, files: inputs };
    const { files } = await chirpless.search(job);
    const { clusters } = await chirpless.cluster({ ...job, toplist: files.top });
    const candidates = clusters.filter(({ marks }) => marks.length === 0);
    return { clusters, followed: (await chirpless.followUp({ ...job, candidates })).candidates };
  }, [...SEARCH, "--nCand1=5000"]);
  native([...SEARCH, "--nCand1=5000", "--device=cpu"], folder);
  /** @param {typeof clusters} all */
  const loud = (all) => all.filter(({ marks }) => !marks.includes("noise")).map(({ frequency, marks }) => [frequency.toFixed(4), marks]);
  assert.deepEqual(loud(clusters), loud(JSON.parse(native(["cluster", "top", "--json"], folder)).clusters));
  assert.deepEqual(followed.map(({ verdict }) => verdict), ["confirmed"]);
});
