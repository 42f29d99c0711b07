// The demo: its links, its size, its verdicts and the steps after its search.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { host, launch, openModule } from "./harness.js";
import { assertUsable, button, fact, goTo, PHONE, press, see, visit } from "./page-actions.js";

/** @import { Page } from "playwright-core" */

const site = await host();
const browser = await launch({ webgpu: false });
after(() => browser.close());

const START = "Hide a pulsar and find it";

/** @param {Page} page */
const verdict = (page) => page.getByRole("heading", { name: /^Pulsar|False alarm|could not run/ }).innerText();

/** @param {Page} page @param {string} title */
const plot = (page, title) => page.locator(`figure:has(strong:text-is("${title}"))`);

/** @param {string} text A number as the page prints it, or a value and its error. */
function numbers(text) {
  const [digits, power = ""] = text.replaceAll("−", "-").split("×10");
  const exponent = [...power].map((mark) => "-0123456789"["⁻⁰¹²³⁴⁵⁶⁷⁸⁹".indexOf(mark)]).join("");
  const values = digits.replace(/[()]/g, "").split(" ± ").map(Number);
  return values.map((value, at) => (digits.startsWith("(") || at === values.length - 1 ? value * 10 ** Number(exponent) : value));
}

test("on a phone without WebGPU, the keyboard alone finds and measures the pulsar", async (t) => {
  const page = await visit(t, browser, `${site.page}#demo?seconds=0`, { ...PHONE, hasTouch: true });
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
  await page.locator('[aria-label="Demo"]:focus').waitFor();
  await button(page, "Pause").press("Enter");
  await button(page, "Zoom in: Sky").press("Enter");
  await button(page, "Resume").press("Enter");
  assert.equal(await verdict(page), "Pulsar found");
  await page.locator('[aria-label="Demo"]:focus').waitFor();
  assert.match(await fact(page, "Device"), /^CPU engine/);

  const [, ...rows] = await page.locator(".demo-step tr").all();
  assert.equal(rows.length, 5);
  for (const row of rows) {
    const [name, measured, real] = await row.locator("th, td").allInnerTexts();
    const [[value, error], [truth]] = [numbers(measured), numbers(real)];
    assert.ok(Math.abs(value - truth) < 3 * error && error < 0.3 * Math.abs(truth), `${name}: ${measured} for ${real}`);
  }
  assert.equal(await page.getByRole("heading", { name: "Upper limits" }).count(), 0);
  const size = await button(page, "Zoom in: Against the noise").boundingBox();
  assert.ok(size && size.width >= 44 && size.height >= 44);
  await assertUsable(page);
});

test("a search sizes itself, and its address repeats it and survives Back", async (t) => {
  // Long enough that the pause comes before the end.
  const page = await visit(t, browser, `${site.page}#demo?seconds=4`);
  await page.getByRole("radio", { name: "Supernova remnant" }).check();
  const position = (/** @type {string} */ name) => page.getByRole("slider", { name }).inputValue();
  assert.deepEqual([await position("Right ascension"), await position("Declination")], ["78", "66"], "23.4 h and 59°");
  await page.getByRole("slider", { name: "Frequency" }).press("End");
  await page.waitForURL(/#demo\?preset=directed&frequency=150.048&seconds=4$/);

  await press(page, START);
  await fact(page, "Templates per second", /\d/);
  await press(page, "Pause");
  await button(page, "Zoom in: Sky").click();
  await page.waitForURL(/seed=1&size=/);
  await goTo(page, "This device");
  await see(page, "A search is using the device");
  assert.ok(await button(page, "Run the benchmark").isDisabled());
  await page.goBack();
  await press(page, "Resume");
  assert.equal(await verdict(page), "Pulsar found");
  await plot(page, "Sky").and(page.locator(".zoomed")).waitFor();
  const figures = (/** @type {Page} */ tab) => Promise.all(["Templates", "Best candidate", "Its mean 2F"].map((name) => fact(tab, name)));
  const first = await figures(page);
  assert.ok(Math.abs(parseFloat(first[1]) - 150.048) < 1e-4);
  await goTo(page, "Runs");
  await page.goBack();
  assert.deepEqual(await figures(page), first);

  // This tab would choose a far larger search.
  const other = await visit(t, browser, page.url().replace("seconds=4", "seconds=600"));
  assert.ok(await other.getByRole("checkbox", { name: `Keep seed 1 and ${first[0]} templates` }).isChecked());
  await press(other, START);
  await verdict(other);
  assert.deepEqual(await figures(other), first);
});

test("a line is vetoed with or without the pulsar, and a weak pulsar is missed", async (t) => {
  const page = await visit(t, browser, `${site.page}#demo?preset=line&seed=1`);
  await press(page, START);
  assert.equal(await verdict(page), "Pulsar found, in spite of the line");
  await see(page, /^The loudest candidate, at 40\.01\d+ Hz, is vetoed: .*H1/);
  await plot(page, "The vetoed candidate").waitFor();

  const strength = page.getByRole("slider", { name: "Strength" });
  await strength.press("Home");
  await press(page, START);
  await see(page, "Pulsar turned off");
  await see(page, "The best candidate is therefore chosen by");
  await see(page, /is vetoed/);
  assert.ok(parseFloat(await fact(page, "The line’s mean 2F")) > 100);
  assert.equal(await page.getByText("Hidden at").count(), 0);
  await page.getByRole("progressbar", { name: /upper limits/ }).waitFor();
  await button(page, "Stop").press("Enter");
  await page.locator('[aria-label="Demo"]:focus').waitFor();

  await page.getByRole("radio", { name: "Supernova remnant" }).check();
  await strength.press("ArrowRight");
  await press(page, START);
  await see(page, "Pulsar missed");
  // The preset's own pulsar, of 1.1e-25, is always found, and one a fifth as strong is not.
  const [limit] = numbers(await fact(page, "90% upper limit on h₀"));
  assert.ok(limit > 5e-26 && limit < 1.3e-25, String(limit));
  await plot(page, "Upper limits").waitFor();
  await assertUsable(page);
});

test("the module claims no find in noise, repeats a size, and says what is wrong in a browser's terms", async (t) => {
  const page = await openModule(t, browser, site);
  const { noise, sizes, refusals } = await page.evaluate(async () => {
    const refusal = (/** @type {Promise<unknown>} */ call) => call.then(() => "accepted", String);
    const calls = [chirpless.search, chirpless.cluster, chirpless.followUp].map((call) => Reflect.apply(call, null, []));
    const refusals = await Promise.all([...calls, chirpless.demo({ device: "gpu" }), chirpless.demo({ size: 0 })].map(refusal));
    const noise = await chirpless.demo({ preset: "all-sky", seed: 4, strength: 0, frequency: 40.012826, alpha: 0.006, delta: 0.474 });
    const fitted = await chirpless.scene({ preset: "directed", seconds: 600 });
    const repeated = await chirpless.scene({ preset: "directed", size: fitted.size });
    return { noise, refusals, sizes: [fitted, repeated].map(({ size, templates }) => [size, templates]) };
  });
  assert.deepEqual([noise.found, noise.size], [false, 1]);
  assert.ok(sizes[0][0] > 1);
  assert.deepEqual(sizes[0], sizes[1]);
  for (const refusal of refusals.slice(0, 3)) assert.match(refusal, /^TypeError: \w+\(\) takes an object of options, such as \{ args/);
  assert.match(refusals[3], /WebGPU turned on, or choose the CPU engine$/);
  assert.match(refusals[4], /^TypeError: size must be a number from 1/);
});
