// What a first visit fetches, as its host sees it. Run by itself, this prints the sizes.

import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

import { dist, serve } from "./folder-host.js";
import { launch } from "./harness.js";

/**
 * Waits until the offline cache is whole and serves this page.
 * @param {import("playwright-core").Page} page
 */
export async function cached(page) {
  await page.waitForFunction(() => navigator.serviceWorker.controller?.state === "activated");
}

/**
 * Every response, with its gzipped size in bytes. A file that is fetched twice counts twice.
 * @param {import("playwright-core").Browser} browser
 */
export async function firstVisit(browser) {
  const [site, page] = await Promise.all([serve(dist), browser.newPage()]);
  await page.goto(site.address);
  await page.getByRole("heading", { level: 1 }).waitFor();
  await cached(page);
  await page.close();
  const files = site.sent.map(({ name, body }) => ({ name, bytes: gzipSync(body).length }));
  return { files, total: files.reduce((sum, { bytes }) => sum + bytes, 0) };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const browser = await launch({ webgpu: false });
  const { files, total } = await firstVisit(browser).finally(() => browser.close());
  for (const { name, bytes } of [...files.sort((a, b) => b.bytes - a.bytes), { name: "in all, gzipped", bytes: total }]) {
    console.log(bytes.toLocaleString("en").padStart(10), name);
  }
}
