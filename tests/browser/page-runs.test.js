// Long runs: what happens to a search between its start and its end, and after.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";

import { host, launch, native, scratchFolder } from "./harness.js";
import { assertUsable, button, download, fact, field, goTo, paste, pathsIn, pick, press, see, visit } from "./page-actions.js";
import { sampleFolder } from "./sample.js";

/** @import { Page } from "playwright-core" */

const site = await host();
const sample = sampleFolder();
const browser = await launch({ webgpu: true });
after(() => browser.close());

/** Many batches, which take a second or two in all, and long enough to interrupt at the least load. */
const LONGER = "--df1dot=1e-12";
const expected = join(scratchFolder(), "expected");
native(["@search.cfg", LONGER, `--fnameout=${expected}`], sample);

/** @param {Page} page */
const share = (page) => page.getByRole("slider", { name: "Share of the device" });

/** @param {Page} page */
const percent = async (page) => parseInt(await fact(page, "Templates", /%/));

/**
 * Starts the longer search at the least load, and waits until it has made some way.
 * @param {Page} page
 */
async function startSlowly(page) {
  await pick(page, pathsIn(sample));
  await paste(page, LONGER);
  await press(page, "Start the search");
  await share(page).press("Home");
  await fact(page, "Templates", /^[1-9]\d?%/);
}

/**
 * Pauses, which saves a checkpoint, and opens a second tab, which shows when that is stored.
 * @param {Page} page
 */
async function pauseAndWatch(page) {
  await press(page, "Pause");
  const second = await page.context().newPage();
  await second.goto(`${site.page}#runs`);
  await see(second, /Running in another tab, [1-9]/);
  return second;
}

/** @param {Page} page */
async function assertFinishesRight(page) {
  await see(page, "Search finished");
  native(["compare", expected, await download(page, "out.txt")], sample);
}

test("a run survives a reload, belongs to one tab, and stays listed until it is deleted", async (t) => {
  const page = await visit(t, browser, `${site.page}#search`);
  await startSlowly(page);
  assert.match(await fact(page, "Time left", /\d/), /\d (s|min)/);
  assert.match(await fact(page, "Templates per second", /\d/), /^\d/);
  assert.match(await page.title(), /^\d+%/);
  for (const title of ["Sky", "Frequency and spin-down", "Against the noise"]) {
    const figure = page.locator(".live:not(.waiting) figure").filter({ has: page.getByText(title, { exact: true }) });
    const readOut = figure.getByRole("status").filter({ hasText: /\d/ });
    // A plot has points to read out once it is painted.
    while (!(await readOut.count())) await figure.locator("canvas").press("ArrowRight");
  }
  const second = await pauseAndWatch(page);
  assert.equal(await second.getByRole("button", { name: /Resume|Delete/ }).count(), 0);
  await assertUsable(page);

  await page.goto(site.page);
  await see(second, /Interrupted at [1-9]/);
  const saved = Number(/at (\d+)%/.exec(await page.getByText(/was interrupted at/).innerText())?.[1]);
  assert.equal(page.workers().length, 0);
  await press(page, "Resume it");
  assert.ok((await percent(page)) >= saved, "it goes on from its checkpoint");
  await assertFinishesRight(page);

  await press(second, "Open");
  await assertFinishesRight(second);
  await press(second, "Copy to the form");
  await see(second, "from a past run");
  assert.equal(await field(second, "Spin-down step").inputValue(), "1e-12");
  await goTo(second, "Runs");
  await press(second, "Delete");
  await press(second, "Delete for good");
  await see(page, "None yet");
  const kept = await page.evaluate(async () => {
    const result = (/** @type {IDBRequest} */ request) => new Promise((done) => (request.onsuccess = () => done(request.result)));
    return result((await result(indexedDB.open("chirpless-runs"))).transaction("items").objectStore("items").getAllKeys());
  });
  assert.deepEqual(kept, []);
});

test("after a crash, a run whose files found no room asks for them again", async (t) => {
  const page = await visit(t, browser, `${site.page}#search`);
  const session = await page.context().newCDPSession(page);
  // Chromium hides the true quota from pages, so an override would not reach this.
  await page.evaluate(() => (navigator.storage.estimate = async () => ({ quota: 450_000, usage: 0 })));
  await startSlowly(page);
  await see(page, "the page will ask for them again");
  const second = await pauseAndWatch(page);
  await second.close();
  session.send("Page.crash").catch(() => {});
  await page.waitForEvent("crash");

  const next = await page.context().newPage();
  await next.goto(site.page);
  await press(next, "Resume it");
  await see(next, "This run needs its files again");
  await field(next, "Choose the files again").setInputFiles(pathsIn(sample).filter((path) => path.endsWith(".sft")));
  await see(next, /^search\.cfg .*segments\.txt .*sky\.txt/);
  await field(next, "Choose their folder").setInputFiles(sample);
  await assertFinishesRight(next);
});

test("with full storage a run says so, and can still be cancelled, resumed and finished", async (t) => {
  const page = await visit(t, browser, `${site.page}#search`);
  const session = await page.context().newCDPSession(page);
  await session.send("Storage.overrideQuotaForOrigin", { origin: new URL(site.page).origin, quotaSize: 1 });
  await page.evaluate(() => {
    const { put } = IDBObjectStore.prototype;
    IDBObjectStore.prototype.put = function (value, key) {
      if (String(key).startsWith("checkpoint/")) Reflect.set(globalThis, "hasCheckpoint", true);
      return put.call(this, value, key);
    };
  });
  await startSlowly(page);
  await press(page, "Pause");
  await see(page, "storage is full");
  await page.waitForFunction(() => "hasCheckpoint" in globalThis);
  await share(page).press("End");
  await press(page, "Cancel");
  await see(page, "checkpoint is not in the browser’s storage");
  await press(page, "Resume from the checkpoint");
  await assertFinishesRight(page);
  await press(page, "Cluster");
  await see(page, "a reload would lose this step");
});

test("a run keeps the screen awake unless paused, and needs no timer or frame in a hidden tab", async (t) => {
  const page = await visit(t, browser, `${site.page}#search`);
  await page.evaluate(() => {
    const count = (/** @type {number} */ step) => (document.body.dataset.locks = `${Number(document.body.dataset.locks ?? 0) + step}`);
    const request = async () => (count(1), { release: () => count(-1) });
    Object.defineProperty(navigator, "wakeLock", { value: { request } });
  });
  const locks = (/** @type {number} */ count) => page.locator(`body[data-locks="${count}"]`).waitFor();
  await startSlowly(page);
  await locks(1);
  await press(page, "Pause");
  await locks(0);
  await press(page, "Resume");
  await locks(1);

  // Headless tabs are never hidden, so this one is told that it is, and loses what a hidden tab loses.
  await share(page).evaluate((/** @type {HTMLInputElement} */ slider) => {
    Object.defineProperty(document, "hidden", { value: true });
    Object.assign(window, { setTimeout: () => 0, setInterval: () => 0, requestAnimationFrame: () => 0 });
    document.dispatchEvent(new Event("visibilitychange"));
    slider.value = "100";
    slider.dispatchEvent(new Event("input", { bubbles: true }));
  });
  await see(page, /^Finished$/);
  await locks(0);
  assert.equal(await button(page, "Cancel").count(), 0);
});

test("a lost GPU device costs no result", async (t) => {
  const page = await visit(t, browser, `${site.page}#search`);
  await pick(page, pathsIn(sample));
  await paste(page, "--df1dot=2e-11 --tuning=off");
  await fact(page, "Expected time");
  await page.getByRole("combobox", { name: "Run on" }).selectOption("gpu");
  await press(page, "Start the search");
  await share(page).press("Home");
  await fact(page, "Templates", /^[1-9]\d?%/);
  for (const worker of page.workers()) {
    await worker.evaluate(() => {
      const { prototype } = Reflect.get(globalThis, "GPUDevice");
      const original = prototype.createCommandEncoder;
      prototype.createCommandEncoder = function (/** @type {GPUCommandEncoderDescriptor | undefined} */ descriptor) {
        prototype.createCommandEncoder = original;
        this.destroy();
        return original.call(this, descriptor);
      };
    });
  }
  await see(page, /Warning: .*(lost|interrupted)/);
  await share(page).press("End");
  await see(page, "Search finished");
  const unbroken = join(scratchFolder(), "unbroken");
  native(["@search.cfg", "--df1dot=2e-11", `--fnameout=${unbroken}`], sample);
  native(["compare", unbroken, await download(page, "out.txt")], sample);
});
