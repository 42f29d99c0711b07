// What a user does on the page, and the checks that hold in each of its states.

import assert from "node:assert/strict";
import { join } from "node:path";

import axe from "axe-core";

import { filesIn, open } from "./harness.js";

/** @import { Browser, BrowserContextOptions, Page } from "playwright-core" */

export const PHONE = { viewport: { width: 340, height: 700 } };

/**
 * Opens the page for one test, which fails if a request leaves the page's origin.
 * @param {import("node:test").TestContext} test
 * @param {Browser} browser
 * @param {string} address
 * @param {BrowserContextOptions} [options]
 */
export async function visit(test, browser, address, options) {
  const page = await open(test, browser, "about:blank", options);
  /** @type {string[]} */
  const origins = [];
  page.context().on("request", (request) => origins.push(new URL(request.url()).origin));
  test.after(() => assert.deepEqual([...new Set(origins)], [new URL(address).origin]));
  await page.goto(address);
  await page.getByRole("navigation").waitFor();
  return page;
}

/** @param {Page} page @param {string} name */
export const button = (page, name) => page.getByRole("button", { name, exact: true });

/** @param {Page} page @param {string} name */
export const press = (page, name) => button(page, name).click();

/** @param {Page} page @param {string} name */
export const goTo = (page, name) => page.getByRole("navigation").getByRole("link", { name }).click();

/** @param {Page} page @param {string} label */
export const field = (page, label) => page.getByLabel(label, { exact: true }).filter({ visible: true });

/** @param {Page} page @param {string | RegExp} text */
export const see = (page, text) => page.getByText(text).filter({ visible: true }).first().waitFor();

/**
 * Waits until the keyboard's focus is on an element with this text.
 * @param {Page} page
 * @param {string | RegExp} hasText
 */
export const focusOn = (page, hasText) => page.locator(":focus").filter({ hasText }).waitFor();

/**
 * Waits until the figure under `name` matches, and gives it.
 * @param {Page} page
 * @param {string} name
 */
export const fact = (page, name, hasText = /./) =>
  page.locator(`dt:text-is("${name}") + dd`).filter({ visible: true, hasText }).first().innerText();

/**
 * Presses a button that starts a search, and gives the first progress that is shown.
 * @param {Page} page
 * @param {string} name
 */
export function firstPercent(page, name) {
  return button(page, name).evaluate((/** @type {HTMLElement} */ start) => {
    start.click();
    return new Promise((resolve) => {
      const look = () => document.body.textContent?.match(/Templates(\d+)% of/)?.slice(1).map(Number).forEach(resolve);
      new MutationObserver(look).observe(document.body, { subtree: true, childList: true, characterData: true });
    });
  });
}

/** @param {string} folder */
export const pathsIn = (folder) => filesIn(folder).map((name) => join(folder, name));

/**
 * Picks files and waits until they have been checked.
 * @param {Page} page
 * @param {string[]} paths
 */
export async function pick(page, paths) {
  await field(page, "Choose files").setInputFiles(paths);
  await page.getByRole("progressbar", { name: "Checking the files" }).waitFor({ state: "detached" });
}

/**
 * Pastes a command line, and waits for the page's answer.
 * @param {Page} page
 * @param {string} line
 */
export async function paste(page, line, answer = /from the command line|were put into the form/) {
  if (!(await field(page, "Command line").count())) await page.getByText("Paste a command line").click();
  await field(page, "Command line").fill(line);
  await press(page, "Fill the form");
  await see(page, answer);
}

/**
 * Presses a control that downloads a file, and gives the file's path.
 * @param {Page} page
 * @param {string} name The file's name, which the control's text holds.
 */
export async function download(page, name) {
  const started = page.waitForEvent("download");
  await page.getByText(`Download ${name}`, { exact: true }).click();
  assert.equal((await started).suggestedFilename(), name);
  return (await started).path();
}

/**
 * axe-core finds nothing serious in what is shown, in light or dark, and nothing sticks out at the side.
 * @param {Page} page
 */
export async function assertUsable(page) {
  await page.evaluate(axe.source);
  for (const colorScheme of /** @type {const} */ (["dark", "light"])) {
    await page.emulateMedia({ colorScheme });
    const faults = await page.evaluate(async (colorScheme) => {
      const inPage = /** @type {typeof axe} */ (Reflect.get(globalThis, "axe"));
      const only = colorScheme === "dark" ? { runOnly: ["color-contrast"] } : {};
      const { violations } = await inPage.run({ resultTypes: ["violations"], ...only });
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      return serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    }, colorScheme);
    assert.deepEqual(faults, [], colorScheme);
  }
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "the page fits its width");
}
