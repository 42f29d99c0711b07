// The first visit, and the view of the device.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { host, launch, open } from "./harness.js";
import { assertUsable, fact, goTo, PHONE, press, see, visit } from "./page-actions.js";

/** @import { Page } from "playwright-core" */

const site = await host();
const withWebGpu = await launch({ webgpu: true });
const withoutWebGpu = await launch({ webgpu: false });
after(() => Promise.all([withWebGpu.close(), withoutWebGpu.close()]));

const SMALLEST_DEMO = `${site.page}#demo?seconds=0`;
const START = "Hide a pulsar and find it";

/** @param {Page} page */
const verdict = (page) => page.getByRole("heading", { name: /^Pulsar|could not run/ }).innerText();

test("on a phone without WebGPU, the keyboard alone finds the pulsar", async (t) => {
  const page = await visit(t, withoutWebGpu, SMALLEST_DEMO, PHONE);
  await page.getByText("WebGPU is not available in this browser").first().click();
  await see(page, /To use the GPU, .*restart the browser/);
  await assertUsable(page);

  await page.reload();
  await see(page, "Run on");
  for (let tabs = 0; (await page.evaluate(() => document.activeElement?.textContent)) !== START; tabs++) {
    assert.ok(tabs < 8, "the button comes early");
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("Enter");
  assert.equal(await verdict(page), "Pulsar found");
  await page.locator('[aria-label="Demo"]:focus').waitFor();
  const [hidden, best] = [await fact(page, "Hidden at"), await fact(page, "Best candidate")];
  assert.ok(Math.abs(parseFloat(hidden) - parseFloat(best)) < 2e-3, `${hidden} and ${best}`);
  assert.match(await fact(page, "Device"), /^CPU engine/);
  await assertUsable(page);
});

test("the sliders shape the pulsar, and each preset finds it", async (t) => {
  const page = await visit(t, withoutWebGpu, SMALLEST_DEMO);
  await page.getByRole("radio", { name: "Supernova remnant" }).check();
  await page.getByRole("slider", { name: "Frequency" }).press("End");
  await press(page, START);
  assert.equal(await verdict(page), "Pulsar found");
  assert.ok(Math.abs(parseFloat(await fact(page, "Best candidate")) - 150.048) < 1e-4);

  await page.getByRole("radio", { name: "Detector line" }).check();
  await press(page, START);
  assert.equal(await verdict(page), "Pulsar found, in spite of the line");
  assert.ok(parseFloat(await fact(page, "The line’s mean 2F")) > parseFloat(await fact(page, "Its mean 2F")));

  await page.getByRole("radio", { name: "All-sky" }).check();
  await press(page, START);
  assert.equal(await verdict(page), "Pulsar found");

  const strength = page.getByRole("slider", { name: "Strength" });
  await strength.press("Home");
  await press(page, START);
  await see(page, "Pulsar turned off");
  assert.equal(await page.getByText("Hidden at").count(), 0);
  await strength.press("ArrowRight");
  await press(page, START);
  await see(page, "Pulsar missed");
});

test("a page whose program does not come says what it needs", async (t) => {
  const page = await open(t, withoutWebGpu, site.page, { javaScriptEnabled: false });
  await see(page, "needs JavaScript and WebAssembly");
  const working = await visit(t, withoutWebGpu, site.page);
  assert.ok(await working.getByText("needs JavaScript and WebAssembly").isHidden());
});

test("a link sets the demo up but computes nothing, and a demo can be cancelled", async (t) => {
  const page = await visit(t, withoutWebGpu, `${site.page}#demo?preset=line&strength=1.5&alpha=<b>&seconds=600&autostart=1`);
  await see(page, "1.50 × usual");
  assert.ok(await page.getByRole("radio", { name: "Detector line" }).isChecked());
  await page.waitForLoadState("networkidle");
  assert.deepEqual([page.workers().length, await page.getByRole("progressbar").count()], [0, 0]);

  const started = page.waitForEvent("worker");
  await press(page, START);
  const ended = (await started).waitForEvent("close");
  await press(page, "Cancel");
  await see(page, "The search was stopped");
  await ended;
});

test("the view of the device names the adapter, tests it and times the engine", async (t) => {
  const page = await visit(t, withWebGpu, `${site.page}#device?seconds=0.2`);
  assert.match(await fact(page, "Adapter"), /swiftshader/i);
  await see(page, /WebGPU is only emulated here\. .*To use the GPU/);
  await press(page, "Run the benchmark");
  assert.match(await fact(page, "Templates per second"), /^\d/);
  await see(page, "Measured on CPU engine");

  await page.getByRole("combobox", { name: "Run on" }).selectOption("gpu");
  await press(page, "Run the self-test");
  await see(page, /Passed: .*swiftshader.*WebGPU/i);
  await assertUsable(page);
  await goTo(page, "Demo");
  assert.equal(await page.getByRole("combobox", { name: "Run on" }).inputValue(), "gpu");
});
