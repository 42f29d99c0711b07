// "Your search": files, the form, and what comes out of it.

import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { execute, host, launch, loudestRow, native, nativeProgram, needsShared, scratchFolder, shared } from "./harness.js";
import { assertUsable, button, download, fact, field, paste, pathsIn, PHONE, pick, press, see, visit } from "./page-actions.js";
import { sampleFolder } from "./sample.js";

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
  assert.equal(await page.getByRole("heading", { name: /^Search finished|could not go on/ }).innerText(), "Search finished");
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
    ["degrees.txt", "180 45\n", /in radians/],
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
  await see(page, "6 files were refused");
  await search(page);
});

test("a link's parameters stay text, in the page and in the copied command", async (t) => {
  const name = "<img src=x>'$(touch made)'";
  const page = await visit(t, browser, `${FORM}?${new URLSearchParams({ fnameout: name, FstatMethod: "<b>x", "<b>odd": "1" })}`);
  await see(page, "‘<b>odd’ is no flag");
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
