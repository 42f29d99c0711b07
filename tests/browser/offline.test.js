// The offline cache, its updates, its size, and the layout of a host with several versions.

import assert from "node:assert/strict";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { cached, firstVisit } from "./first-visit.js";
import { dist, scratchCopy, serve } from "./folder-host.js";
import { execute, launch, open, root, scratchFolder } from "./harness.js";
import { goTo, press, see } from "./page-actions.js";

/** @import { Page } from "playwright-core" */

const browser = await launch({ webgpu: false });
after(() => browser.close());

const MARKED = ["page.css", "worker-start.js"];

/**
 * @param {string} folder
 * @param {string} mark
 */
function release(folder, mark) {
  for (const name of MARKED) appendFileSync(join(folder, name), `/*${mark}*/`);
  execute(join(root, "tools/stamp-offline"), [folder], root);
}

/**
 * The mark at the end of each marked file, as this page gets it.
 * @param {Page} page
 */
function marks(page) {
  const mark = async (/** @type {string} */ name) => (await (await fetch(name)).text()).match(/\/\*(\w+)\*\/$/)?.[1];
  return Promise.all(MARKED.map((name) => page.evaluate(mark, name)));
}

/**
 * Waits until the offline cache has these files.
 * @param {Page} page
 * @param {string[]} names
 */
function stored(page, ...names) {
  return page.evaluate(async (names) => {
    for (const name of names) while (!(await caches.match(name))) await new Promise((resolve) => setTimeout(resolve, 50));
  }, names);
}

/**
 * Looks for a new version, and gives the state in which its installation ends.
 * @param {Page} page
 */
function update(page) {
  return page.evaluate(async () => {
    const registration = await navigator.serviceWorker.ready;
    await registration.update();
    const worker = registration.installing;
    return worker && new Promise((resolve) => (worker.onstatechange = () => resolve(worker.state)));
  });
}

test("a first visit fetches under 1 MB gzipped, and each file once", async (t) => {
  const { files, total } = await firstVisit(browser);
  t.diagnostic(`${total} bytes`);
  // The browser fetches a tab's icon apart from the page.
  const names = files.map(({ name }) => name).filter((name) => name !== "icon.svg");
  assert.deepEqual(names, [...new Set(names)]);
  assert.ok(!names.includes("tutorial.html"));
  assert.deepEqual(names.filter((name) => name.endsWith(".wasm")), ["page_bg.wasm"]);
  assert.ok(total < 1_000_000, `${total} bytes`);
});

test("after one visit the demo runs with the host gone", async (t) => {
  const site = await serve(dist, { "cache-control": "no-store" });
  const page = await open(t, browser, site.address);
  await cached(page);
  site.stop();
  await page.goto(`${site.address}index.html?from=mail#demo?preset=directed&seconds=0`);
  await page.getByRole("button", { name: "Hide a pulsar and find it" }).click();
  await page.getByRole("heading", { name: "Pulsar found" }).waitFor();
  await page.getByText("This step could not run").waitFor();
  await goTo(page, "Your search");
  await see(page, "this view did not load");
});

test("the other views work with the host gone once they have been opened", async (t) => {
  const site = await serve(dist, { "cache-control": "no-store" });
  const page = await open(t, browser, `${site.address}#search`);
  await stored(page, "workbench_bg.wasm", "worker_bg.wasm");
  site.stop();
  await page.reload();
  await goTo(page, "This device");
  await press(page, "Run the self-test");
  await see(page, /^Passed/);
});

test("a view that the host no longer has in this version comes with a reload", async (t) => {
  const folder = scratchCopy(dist);
  const page = await open(t, browser, (await serve(folder)).address);
  await cached(page);
  appendFileSync(join(folder, "workbench.js"), "/*new*/");
  release(folder, "new");
  await goTo(page, "Your search");
  await see(page, /did not load; .* reload the page/);
  await page.reload();
  await see(page, "Try simulated files");
});

test("an update is taken whole or not at all, and not under an open tab", async (t) => {
  const folder = scratchCopy(dist);
  release(folder, "old");
  const site = await serve(folder, { "cache-control": "max-age=600" });
  const page = await open(t, browser, site.address);
  await cached(page);
  await goTo(page, "Your search");
  await stored(page, "workbench_bg.wasm", "worker_bg.wasm");

  const oldSheet = readFileSync(join(folder, "page.css"));
  release(folder, "new");
  const newSheet = readFileSync(join(folder, "page.css"));
  writeFileSync(join(folder, "page.css"), oldSheet);
  assert.equal(await update(page), "redundant", "a half-copied site is not taken");
  writeFileSync(join(folder, "page.css"), newSheet);
  assert.equal(await update(page), "installed");
  assert.deepEqual(await marks(page), ["old", "old"]);

  const [, successor] = page.context().serviceWorkers().slice(-2);
  await page.goto("about:blank");
  await successor.evaluate(async () => {
    while ((await caches.keys()).length > 1) await new Promise((resolve) => setTimeout(resolve, 50));
  });
  site.stop();
  await page.goto(site.address);
  assert.deepEqual(await marks(page), ["new", "new"]);
  await goTo(page, "Your search");
  await see(page, "Try simulated files");
});

test("a host keeps every version as it was, and the highest release at its root", () => {
  const [site, host] = [scratchFolder(), scratchFolder()];
  const add = (/** @type {string} */ version, text = version) => {
    writeFileSync(join(site, "index.html"), text);
    execute(join(root, "tools/add-version"), [site, version, host], root);
  };
  const shown = (folder = "") => readFileSync(join(host, folder, "index.html"), "utf8");
  add("v0.9.0-rc.1");
  assert.equal(shown(), "v0.9.0-rc.1");
  for (const version of ["v0.9.0", "v0.10.0", "v0.9.1", "v1.0.0-rc.1"]) add(version);
  add("v0.9.0", "rebuilt");
  assert.deepEqual([shown(), shown("v0.9.0"), shown("v1.0.0-rc.1")], ["v0.10.0", "v0.9.0", "v1.0.0-rc.1"]);
  assert.throws(() => add("main"), /not a version/);
  assert.ok(!existsSync(join(host, "main")));
});
