// The demo in a stock Firefox, over WebDriver BiDi, with WebGPU on lavapipe.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { firefox } from "playwright-core";

import { dist, serve } from "./folder-host.js";

const PATIENCE_MS = 300_000;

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
const browser = await firefox.launch({
  channel: "moz-firefox",
  executablePath: process.env.FIREFOX,
  firefoxUserPrefs: { ...QUIET, ...WEBGPU },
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
  await page.getByLabel("Run on").first().selectOption("gpu");
  await page.getByRole("button", { name: "Hide a pulsar and find it" }).click();
  const stage = page.getByRole("region", { name: "Demo" });
  await stage.getByRole("heading", { name: /found|missed|could not/ }).waitFor();
  assert.match(await stage.innerText(), /^Pulsar found[^]*WebGPU/);
});

test("an embedded demo finds its pulsar in Firefox, on the CPU engine", async (t) => {
  const page = await open(t, "embed.html?preset=directed&seed=1&device=cpu");
  await page.getByRole("button", { name: "Start" }).click();
  await page.getByRole("heading", { name: "Pulsar found" }).waitFor();
});
