// The demo in a stock Firefox, over WebDriver BiDi, with WebGPU on lavapipe.

import assert from "node:assert/strict";
import { after, test } from "node:test";

// Playwright drives only its own build of Firefox.
import puppeteer from "puppeteer-core";

import { dist, serve } from "./folder-host.js";

const PATIENCE_MS = 170_000;

/** Firefox's own services, which would call out. */
const QUIET = {
  "app.normandy.enabled": false,
  "app.update.disabledForTesting": true,
  "browser.newtabpage.enabled": false,
  "browser.region.network.url": "",
  "browser.region.update.enabled": false,
  "browser.safebrowsing.blockedURIs.enabled": false,
  "browser.safebrowsing.downloads.enabled": false,
  "browser.safebrowsing.malware.enabled": false,
  "browser.safebrowsing.phishing.enabled": false,
  "browser.safebrowsing.update.enabled": false,
  "browser.search.update": false,
  "browser.topsites.contile.enabled": false,
  "datareporting.healthreport.uploadEnabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  "datareporting.usage.uploadEnabled": false,
  "dom.push.connection.enabled": false,
  "extensions.blocklist.enabled": false,
  "extensions.getAddons.cache.enabled": false,
  "extensions.systemAddon.update.enabled": false,
  "extensions.update.enabled": false,
  "media.gmp-manager.updateEnabled": false,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "network.dns.disabled": true,
  "network.proxy.type": 0,
  "network.trr.mode": 5,
  "services.settings.server": "data:,#remote-settings-dummy/v1",
  "toolkit.telemetry.enabled": false,
};
const WEBGPU = { "dom.webgpu.enabled": true, "gfx.webgpu.ignore-blocklist": true };

assert.ok(process.env.FIREFOX, "set FIREFOX to the browser's path, or run tools/test browser");
const browser = await puppeteer.launch({
  browser: "firefox",
  executablePath: process.env.FIREFOX,
  extraPrefsFirefox: { ...QUIET, ...WEBGPU },
  // Without this a released Firefox ignores the settings server above.
  env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
});
after(() => browser.close());

const site = await serve(dist);

/**
 * @param {import("node:test").TestContext} t
 * @param {string} path
 */
async function open(t, path) {
  const page = await browser.newPage();
  page.setDefaultTimeout(PATIENCE_MS);
  t.after(() => page.close());
  await page.goto(site.address + path);
  return page;
}

test("the page's demo finds its pulsar in Firefox, on WebGPU", async (t) => {
  const page = await open(t, "#demo?seconds=0");
  await (await page.waitForSelector("select:has(option[value=gpu])"))?.select("gpu");
  await page.locator("button::-p-text(Hide a pulsar and find it)").click();
  const stage = await page.waitForSelector("[aria-label=Demo]");
  await page.waitForFunction((stage) => /found|missed|could not/.test(stage?.querySelector("h2")?.textContent ?? ""), {}, stage);
  assert.match(`${await stage?.evaluate((stage) => stage.textContent)}`, /^Pulsar found[^]*WebGPU/);
});

test("an embedded demo finds its pulsar in Firefox, on the CPU engine", async (t) => {
  const page = await open(t, "embed.html?preset=directed&seed=1&device=cpu&args=--threads=3");
  const workers = await page.evaluateHandle(() => {
    const started = { count: 0 };
    globalThis.Worker = new Proxy(Worker, { construct: (target, args) => (started.count++, Reflect.construct(target, args)) });
    return started;
  });
  const start = await page.waitForSelector("chirpless-search >>> button::-p-text(Start)");
  await start?.evaluate((button) => /** @type {HTMLElement} */ (button).click());
  const verdict = await page.waitForFunction(() => document.querySelector("chirpless-search")?.shadowRoot?.querySelector("[role=status] h2")?.textContent);
  assert.equal(await verdict.jsonValue(), "Pulsar found");
  // Firefox often hangs when a worker starts a worker, so the page starts the search's and its three engines.
  assert.ok((await workers.evaluate(({ count }) => count)) >= 4);
});
