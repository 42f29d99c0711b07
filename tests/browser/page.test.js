// The first visit, and the view of the device.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { host, launch, open } from "./harness.js";
import { assertUsable, fact, goTo, press, see, visit } from "./page-actions.js";

const site = await host();
const withWebGpu = await launch({ webgpu: true });
const withoutWebGpu = await launch({ webgpu: false });
after(() => Promise.all([withWebGpu.close(), withoutWebGpu.close()]));

const START = "Hide a pulsar and find it";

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
