// The page works through a campaign's folder.

import assert from "node:assert/strict";
import { appendFileSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { gunzipSync } from "node:zlib";

import { scratchCopy, serve } from "./folder-host.js";
import { execute, host, launch, native, open, scratchFolder } from "./harness.js";
import { assertUsable, button, download, fact, field, focusOn, goTo, PHONE, press, see, visit } from "./page-actions.js";
import { sampleFolder } from "./sample.js";

/** @import { Page } from "playwright-core" */

const site = await host();
const sample = sampleFolder();
const browser = await launch({ webgpu: true });
after(() => browser.close());

const campaign = join(scratchFolder(), "campaign");
native(["split", "@search.cfg", "--unitBand=0.002", "--units=4", "--device=cpu", `--out=${campaign}`], sample);
const UNITS = "Units, such as 0-9,12";
const ADDRESS = "Or the folder's address";

/**
 * @param {Page} page
 * @param {string} folder
 */
async function drop(page, folder) {
  const session = await page.context().newCDPSession(page);
  for (const type of /** @type {const} */ (["dragEnter", "dragOver", "drop"])) {
    await session.send("Input.dispatchDragEvent", { type, x: 200, y: 200, data: { items: [], files: [folder], dragOperationsMask: 1 } });
  }
}

/**
 * @param {Page} page
 * @param {string} folder
 */
async function unpackResults(page, folder) {
  execute("tar", ["xf", await download(page, "results.tar")], folder);
}

test("units from a static host and from a dropped folder merge into the unsplit search", async (t) => {
  const folder = scratchCopy(campaign);
  const hosted = await serve(folder, { "access-control-allow-origin": "*" });
  const remote = await open(t, browser, `${site.page}volunteer.html#campaign?url=${hosted.address}`);
  assert.equal(await field(remote, ADDRESS).inputValue(), hosted.address);
  assert.equal(hosted.sent.length, 0, "a link opens nothing");
  await press(remote, "Open");
  await fact(remote, "Units", /^4$/);
  await field(remote, UNITS).fill("0, 4");
  await see(remote, "'4' is not a unit");
  assert.ok(await button(remote, "Start").isDisabled());
  await see(remote, "Correct the list of units first");
  await field(remote, UNITS).fill("0-1");
  const second = await remote.context().newPage();
  await second.goto(`${site.page}volunteer.html#campaign`);
  await see(second, "None yet");
  hosted.busy.add("data/0000-L1.sft");
  await press(remote, "Start");
  await see(remote, /0000-L1.sft answers with HTTP status 503.* Next try/);
  await see(remote, "Finished: units 0-1");
  await see(remote, "Select a unit that is not finished yet");
  const names = hosted.sent.map(({ name }) => name);
  assert.deepEqual(names, [...new Set(names)], "a band's data are fetched once");
  await assertUsable(remote);

  await second.evaluate((address) => (location.hash = `#campaign?url=${address}`), `${new URL(hosted.address).host}/campaign.json`);
  await press(second, "Open");
  await see(second, "2 left to do");
  await field(second, UNITS).fill("1-2");
  await press(second, "Start");
  await see(remote, "Finished: units 0-2");
  await unpackResults(remote, folder);
  assert.deepEqual(readdirSync(join(folder, "results")), ["000000.txt.gz", "000001.txt.gz", "000002.txt.gz"], "both tabs' results");

  hosted.stop();
  await remote.reload();
  await see(remote, `Hz, from ${hosted.address}`);
  await unpackResults(remote, folder);
  await button(remote, "Delete…").click({ clickCount: 2 });
  await button(remote, "Delete…").press("Enter");
  await focusOn(remote, "Keep them");
  await button(remote, "Delete them for good").press("Enter");
  await focusOn(remote, "Results in this browser");
  await see(second, "None yet");

  const whole = gunzipSync(readFileSync(join(folder, "results/000002.txt.gz")));
  writeFileSync(join(folder, "results/000003.txt"), whole.subarray(0, whole.length / 2));
  writeFileSync(join(folder, "results/000003.txt.gz"), readFileSync(join(folder, "results/000002.txt.gz")));
  writeFileSync(join(folder, "results/000002.txt"), "");
  const local = await visit(t, browser, site.page, PHONE);
  await local.getByRole("link", { name: "Volunteer" }).click();
  await see(local, "Find a project");
  await drop(local, folder);
  assert.equal(await field(local, UNITS).inputValue(), "3", "it offers what the folder has no valid result for");
  await see(local, "count as unfinished: 3. results/000003.txt.gz holds another part of its band");
  await local.getByRole("combobox", { name: "Run on" }).selectOption("gpu");
  await press(local, "Start");
  await see(local, "Finished: unit 3");
  await assertUsable(local);
  await unpackResults(local, folder);
  assert.match(gunzipSync(readFileSync(join(folder, "results/000003.txt.gz"))).toString(), /^%% device: .*WebGPU/m);

  const [expected, merged] = ["expected", "merged"].map((name) => join(folder, name));
  native(["merge", folder, `--fnameout=${merged}`], sample);
  native(["@search.cfg", "--device=cpu", `--fnameout=${expected}`], sample);
  native(["compare", expected, merged], sample);
});

test("a wrong, foreign or damaged folder is refused, and nothing is lost", async (t) => {
  const page = await visit(t, browser, `${site.page}volunteer.html`);
  await field(page, "The project's address").fill(site.page);
  await press(page, "Continue");
  await see(page, "is not a BOINC project");
  await goTo(page, "Campaign folder");
  await field(page, ADDRESS).fill("nowhere");
  await press(page, "Open");
  await see(page, "nowhere/campaign.json answers with HTTP status 404");
  await drop(page, sample);
  await see(page, "there is no campaign.json among these files");

  const folder = scratchCopy(campaign);
  appendFileSync(join(folder, "data", readdirSync(join(folder, "data")).sort().at(-1) ?? ""), "x");
  await drop(page, folder);
  await press(page, "Start");
  await see(page, /unit 2: data\/.* is damaged or has changed/);
  await see(page, "Finished: units 0-1");

  await unpackResults(page, folder);
  const cut = gunzipSync(readFileSync(join(folder, "results/000001.txt.gz"))).subarray(0, -200);
  truncateSync(join(folder, "results/000000.txt.gz"), 300);
  rmSync(join(folder, "results/000001.txt.gz"));
  writeFileSync(join(folder, "results/000001.txt"), cut);
  await drop(page, folder);
  await see(page, "count as unfinished: 0-1. results/000000.txt.gz is cut short");
  assert.equal(await field(page, UNITS).inputValue(), "0-3");

  const manifest = join(folder, "campaign.json");
  // With another manifest it is another campaign, whose results are kept and deleted on their own.
  appendFileSync(manifest, "\n");
  await drop(page, folder);
  await see(page, "4 left to do");
  await field(page, UNITS).fill("1");
  await press(page, "Start");
  const row = page.getByRole("listitem").filter({ hasText: "Finished: unit 1" });
  await row.getByRole("button", { name: "Delete…" }).click();
  await press(page, "Delete them for good");
  await row.waitFor({ state: "detached" });
  assert.match(execute("tar", ["tf", await download(page, "results.tar")], folder), /^results.000000.txt.gz\nresults.000001.txt.gz\n$/);

  writeFileSync(manifest, readFileSync(manifest, "utf8").replace("chirpless campaign 1", "<i>campaign 2</i>"));
  await drop(page, folder);
  await see(page, "has the format '<i>campaign 2</i>'");
  await see(page, "Finished: units 0-1");

  await page.evaluate(async () => {
    /** @type {(request: IDBRequest) => Promise<any>} */
    const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
    const items = (await result(indexedDB.open("chirpless-runs"))).transaction("items", "readwrite").objectStore("items");
    const entry = await result(items.openCursor());
    await result(entry.update({ ...entry.value, format: entry.value.format + 1 }));
  });
  await page.reload();
  await see(page, "another version of this page has stored work");
});
