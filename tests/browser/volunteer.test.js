// The page as a BOINC client, against exchanges that were recorded from a real server.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { hostProject } from "./boinc-project.js";
import { launch, native, PATIENCE_MS, scratchFolder } from "./harness.js";
import { assertUsable, button, fact, field, firstPercent, focusOn, PHONE, press, see, visit } from "./page-actions.js";
import { sampleFolder } from "./sample.js";

/** @import { Page } from "playwright-core" */

const sample = sampleFolder();
const browser = await launch({ webgpu: false });
after(() => browser.close());

const [EMAIL, PASSWORD, NEW_PASSWORD] = ["volunteer@example.org", "correct horse", "battery staple"];
const HOUR = 3600;
/** Longer than the page takes to notice that something is due. */
const TICK_MS = 500;

/** @param {string[]} flags */
function submitted(flags) {
  const campaign = join(scratchFolder(), "campaign");
  native(["split", "@search.cfg", "--unitBand=0.002", "--device=cpu", `--out=${campaign}`, ...flags], sample);
  native(["submit", campaign, "--to=boinc", "--quorum=1"], sample);
  return campaign;
}

/**
 * The timer is the page's own, so that on a busy machine it still ends after the page's.
 * @param {Page} page
 */
const tick = (page) => page.evaluate((ms) => new Promise((resolve) => setTimeout(resolve, ms)), TICK_MS);

/**
 * @param {Page} page
 * @param {() => boolean | Promise<boolean>} holds
 */
async function until(page, holds) {
  for (let waited = 0; !(await holds()); waited += TICK_MS) {
    assert.ok(waited < PATIENCE_MS, `never came true: ${holds}`);
    await tick(page);
  }
}

/**
 * Waits until the listed units are in these stages.
 * @param {Page} page
 * @param {string[]} stages
 */
function units(page, ...stages) {
  const shown = (/** @type {string} */ stages) => [...document.querySelectorAll(".units .badge")].map((badge) => badge.textContent).join() === stages;
  return page.waitForFunction(shown, stages.join());
}

/**
 * Waits until the browser has stored an entry whose name begins so, and gives all entries as text.
 * @param {Page} page
 */
function stored(page, name = "state") {
  return page.evaluate(async (name) => {
    /** @type {(request: IDBRequest) => Promise<any>} */
    const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
    const database = await result(indexedDB.open("chirpless-runs"));
    for (;;) {
      const text = JSON.stringify(await result(database.transaction("items").objectStore("items").getAll()));
      if (name ? text.includes(`"name":"${name}`) : text === "[]") return database.close(), text;
    }
  }, name);
}

/**
 * The exit status of each task in a request to the scheduler.
 * @param {string | undefined} request
 */
const statuses = (request = "") => [...request.matchAll(/<exit_status>(.*)</g)].map(([, status]) => Number(status));

test("a volunteer joins, works through a reload and an outage, and earns credit", async (t) => {
  const campaign = submitted(["--units=4", "--df1dot=1e-12"]);
  const project = await hostProject(t, "work", campaign);
  const page = await visit(t, browser, project.page);
  await project.pass(page, 0);
  /** @type {(name: string, times: number, rule: string) => Promise<void>} */
  const assertTried = async (name, times, rule) => {
    const count = (/** @type {string} */ name) => project.tried.filter((tried) => tried === name).length;
    await until(page, () => count(name) >= times);
    // A wait begins when the page hears of the failure, so its clock must stand still until then.
    const heard = async () => [...(await stored(page)).matchAll(/"failures":(\d+)/g)].reduce((sum, [, own]) => sum + Number(own), 0);
    if (project.isAway) await until(page, async () => (await heard()) >= count("file_upload_handler") + count("cgi") - 2);
    await tick(page);
    assert.equal(count(name), times, rule);
  };
  let workers = 0;
  page.on("worker", () => workers++);

  await see(page, "Be <b>kind</b> & fair.");
  await field(page, "Public name").fill("Gwiazda żółta");
  await field(page, "Email address").fill(EMAIL);
  await field(page, "Password").fill(PASSWORD);
  await press(page, "Join");
  await assertUsable(page);
  assert.deepEqual(project.tried, ["get_project_config.php"], "no account without the terms");
  await page.getByLabel("I accept").check();
  await press(page, "Join");
  await fact(page, "Account", /^Gwiazda żółta$/);
  const kept = await stored(page);
  const hash = createHash("md5").update(PASSWORD + EMAIL).digest("hex");
  const fullKey = project.tried.join().match(/account_key=(\w+)/)?.[1] ?? "";
  for (const secret of [PASSWORD, hash, fullKey, EMAIL]) assert.ok(!kept.includes(secret), secret);

  await project.pass(page, HOUR);
  await assertTried("cgi", 1, "no work is fetched before consent");
  assert.equal(workers, 0);
  const release = project.holdDownloads();
  await page.getByRole("slider").press("Home");
  await press(page, "Start");
  await units(page, "Downloading", "Downloading");
  await press(page, "Pause");
  release();
  await units(page, "Running", "Ready");
  const downloads = () => project.tried.filter((name) => project.inputs.includes(name)).sort();
  assert.deepEqual(downloads(), project.inputs.toSorted(), "the next unit's band is fetched while the first runs");
  await press(page, "Resume");
  await fact(page, "Templates", /^[1-9]\d?%/);
  await press(page, "Stop");
  await focusOn(page, "Not computing");
  await stored(page, "checkpoint/");
  await assertUsable(page);

  await page.waitForFunction(() => navigator.serviceWorker.controller);
  await page.evaluate(async () => {
    while (!(await caches.match("volunteer_bg.wasm")));
  });
  project.isAway = true;
  workers = 0;
  await page.reload();
  await units(page, "Started", "Ready");
  assert.equal(workers, 0, "a reload asks for consent again");
  await page.locator('input[aria-valuetext="5%"]').press("End");
  assert.ok((await firstPercent(page, "Start")) > 0, "the unit goes on from the checkpoint that Stop made");
  await units(page, "To be uploaded", "To be uploaded");
  await see(page, /An upload failed: .* 503/);
  await assertTried("file_upload_handler", 2, "each result is tried");
  await project.pass(page, 29);
  await see(page, /The project cannot be contacted: .* 503/);
  await assertTried("file_upload_handler", 2, "the first wait is at least 30 s");
  await project.pass(page, 32);
  await assertTried("file_upload_handler", 4, "and at most 60 s");
  await project.pass(page, 59);
  await assertTried("cgi", 4, "the scheduler is tried twice in these two minutes");
  await assertTried("file_upload_handler", 4, "the second wait is twice as long");

  project.isAway = false;
  await press(page, "Contact now");
  await fact(page, "Units done", /^2$/);
  await units(page, "Uploaded", "Uploaded");
  await assertTried("cgi", 5, "the scheduler's delay is kept");
  await project.pass(page, 8);
  await fact(page, "Units done", /^4$/);
  await see(page, "The project says: Project has no tasks available");
  await project.pass(page, 8);
  await assertTried("cgi", 6, "a project without work is left alone");
  assert.ok(parseFloat(await fact(page, "Your credit")) > 0);
  assert.deepEqual(downloads(), project.inputs.toSorted(), "a band's data are fetched once");

  const [expected, merged] = ["expected", "merged"].map((name) => join(campaign, "..", name));
  mkdirSync(join(campaign, "results"), { recursive: true });
  for (const [name, bytes] of project.uploads) {
    assert.deepEqual([...bytes.subarray(0, 2)], [0x1f, 0x8b], "results are gzipped");
    writeFileSync(join(campaign, "results", `${name.split("_")[2]}.txt.gz`), bytes);
  }
  native(["merge", campaign, `--fnameout=${merged}`], sample);
  native(["@search.cfg", "--df1dot=1e-12", "--device=cpu", `--fnameout=${expected}`], sample);
  native(["compare", expected, merged], sample);
});

test("units that are unsafe, damaged, late or recalled are returned", async (t) => {
  const project = await hostProject(t, "faults", submitted(["--units=6"]));
  const page = await visit(t, browser, project.page, PHONE);
  await project.pass(page, 0);
  let workers = 0;
  page.on("worker", () => workers++);
  /** Lets every wait run out, and gives the exit statuses that the scheduler is then told. */
  const reported = async (seconds = HOUR) => {
    const answered = page.waitForResponse(/\/cgi$/);
    await project.pass(page, seconds);
    await (await answered).finished();
    return statuses(project.requests.at(-1));
  };

  await page.getByLabel("Use a key").check();
  await field(page, "Account key").fill("0".repeat(32));
  await page.getByLabel("I accept").check();
  await press(page, "Join");
  await see(page, "the project has no such account");
  await page.getByLabel("Log in").check();
  await field(page, "Email address").fill("Known@example.org");
  await field(page, "Password").fill("not this one");
  await press(page, "Join");
  await see(page, "the password is wrong");
  await field(page, "Password").fill(PASSWORD);
  await press(page, "Join");
  await fact(page, "Account", /known/);
  const second = await page.context().newPage();
  await second.goto(project.page);
  await see(second, "another tab has this page open");
  await second.close();

  project.alter = (reply) => reply.replace(/<url>[^<]*(?=\/file_upload_handler)/, "<url>http://127.0.0.1:1");
  project.deliver = (file) => Buffer.concat([file.subarray(1), Buffer.of(0)]);
  await press(page, "Start");
  await reported();
  await see(page, "points to http://127.0.0.1:1, and this page talks only to the project's own host");
  await see(page, /A download failed: .* does not match its checksum/);
  await assertUsable(page);
  project.alter = (reply) => reply.replaceAll("<sticky/>", "<executable/>");
  assert.deepEqual(await reported(), [1]);
  await see(page, "is a program, and this page runs no downloaded programs");
  project.alter = (reply) => reply;
  assert.deepEqual(await reported(), [1, -186]);
  await see(page, "3 units in a row have failed");
  await units(page);

  project.refuse = (name) => project.inputs.includes(name) && 503;
  await press(page, "Start");
  await reported();
  await see(page, /A download failed: .* 503/);
  const refused = project.tried.at(-1);
  const retried = page.waitForResponse(/\/download\//);
  await project.pass(page, 61);
  assert.ok(!(await retried).url().endsWith(`/${refused}`), "the other unit's data get their turn");
  project.refuse = () => false;
  await press(page, "Stop");
  await units(page, "Needs its data", "Needs its data");
  assert.deepEqual(await reported(8 * 24 * HOUR), [200, 200]);
  await see(page, "it was not started by its deadline");
  await units(page);
  assert.equal(workers, 0, "none of these was computed");

  project.deliver = (file) => file;
  await press(page, "Start");
  await press(page, "Pause");
  await reported();
  await units(page, "Running", "Ready");
  const running = await page.locator(".units .name").first().innerText();
  project.alter = (reply) => reply.replace("</scheduler_reply>", `<result_abort><name>${running}</name></result_abort>$&`);
  await press(page, "Contact now");
  await reported();
  await units(page, "Running", "Returned");

  await press(page, "Stop");
  await press(page, "Leave…");
  const returned = page.waitForResponse(/\/cgi$/);
  await press(page, "Leave and delete");
  await see(page, "Join Test project");
  await returned;
  assert.deepEqual(statuses(project.requests.at(-1)), [202, 203]);
  await stored(page, "");
});

test("finished results outlast outages, a new password and leaving, and the key does not", async (t) => {
  const project = await hostProject(t, "leaving", submitted(["--units=8"]));
  project.refuse = () => 503;
  const page = await visit(t, browser, project.page, PHONE);
  await project.pass(page, 0);
  /** @param {string} name */
  const enter = (name) => button(page, name).press("Enter");
  const logIn = async (password = PASSWORD, email = "known@example.org") => {
    await field(page, "Email address").fill(email);
    await field(page, "Password").fill(password);
    await field(page, "Password").press("Enter");
  };
  const useKey = async (/** @type {string} */ key) => {
    await page.getByLabel("Use a key").check();
    await page.getByLabel("I accept").check();
    await field(page, "Account key").fill(key);
    await enter("Join");
  };
  /** Fetches two units, and stops when they are in these stages. @param {string[]} stages */
  const work = async (...stages) => {
    await enter("Start");
    await focusOn(page, "Waiting for work");
    await project.pass(page, 8);
    await units(page, ...stages);
    await enter("Stop");
    await focusOn(page, "Not computing");
  };
  const leave = async () => {
    await enter("Leave…");
    await enter("Leave and delete");
  };
  const keyIsStored = (/** @type {boolean} */ is) => until(page, async () => /"key":"\d+_\w/.test(await stored(page)) === is);
  const { host } = new URL(project.page);

  await see(page, /the project cannot be reached: .* 503/);
  for (const term of ["BOINC", "Work unit", "Credit", "Time", "Power", "Memory", "Storage"]) await fact(page, term);
  await assertUsable(page);
  project.refuse = () => false;
  project.alter = (reply) => reply.replace("<web_stopped>0", "<error_num>-183</error_num><web_stopped>1");
  await enter("Continue");
  await see(page, "the project is down for maintenance");
  project.alter = (reply) => reply;
  await page.evaluate((address) => (location.hash = `#project?url=${address}`), `${host}/gw/index.php`);
  await page.getByRole("alert").waitFor({ state: "detached" });
  assert.equal(await field(page, "The project's address").inputValue(), `${host}/gw/index.php`);
  await enter("Continue");
  await focusOn(page, "Join Test project");
  await page.evaluate(() => (location.hash = ""));

  for (const [key, error] of [["my_key", "that is not an account key"], [`1_${"0".repeat(32)}`, "does not accept this key"]]) {
    await useKey(key);
    await see(page, error);
    await focusOn(page, "Join");
  }
  await page.getByLabel("Log in").check();
  await logIn();
  await fact(page, "Account", /known/);
  await focusOn(page, "Not computing");
  await page.evaluate(() => (location.hash = "#project?url=example.org/other"));
  await see(page, "The link is to another project, https://example.org/other/.");
  await page.evaluate(() => (location.hash = ""));

  let uploads = 0;
  project.refuse = (name) => name === "file_upload_handler" && !uploads++ && 413;
  await work("To be uploaded", "Uploaded");
  await see(page, /An upload failed: .* larger than the server accepts/);
  project.refuse = (name) => name === "cgi" && 503;
  await leave();
  await see(page, /You have not left yet: 2 finished results .* 503/);
  await units(page, "Uploaded", "Uploaded");
  await focusOn(page, "Leave the project?");
  await see(page, "Press Stay to work again");
  await assertUsable(page);
  await keyIsStored(false);
  await enter("Stay");
  await keyIsStored(true);

  project.refuse = (name) => name === "cgi" && "hang";
  await leave();
  await keyIsStored(false);
  await page.reload();
  await see(page, "This browser no longer has your key");
  project.refuse = (name) => name === "cgi" && 503;
  await logIn(PASSWORD, "other@example.org");
  await see(page, "that is another account");
  await logIn();
  await see(page, /The project cannot be contacted: .* 503/);

  await project.changePassword(NEW_PASSWORD);
  project.refuse = () => false;
  await enter("Contact now");
  await see(page, "The project no longer accepts this browser's key");
  assert.equal(await page.getByText("remove and add this project").count(), 0);
  await assertUsable(page);
  await units(page, "Uploaded", "Uploaded");
  await logIn(NEW_PASSWORD);
  await fact(page, "Units done", /^2$/);

  uploads = 0;
  project.refuse = (name) => name === "file_upload_handler" && ++uploads > 0 && 503;
  await work("To be uploaded", "To be uploaded");
  // An upload that came only now would overtake the refused one, in an order that is not recorded.
  await until(page, () => uploads === 2);
  project.refuse = () => false;
  await leave();
  await see(page, "You have left the project");
  assert.deepEqual(statuses(project.requests.at(-1)), [0, 0], "results that waited for a retry are delivered");
  assert.equal(project.uploads.size, 4);
  await stored(page, "");

  await useKey(` ${project.requests.at(-1)?.match(/<authenticator>(.*)</)?.[1]} `);
  await fact(page, "Account", /known/);
  await work("Uploaded", "Uploaded");
  project.refuse = (name) => name === "cgi" && "hang";
  await leave();
  await see(page, "You have not left yet: 2 finished results");
  await enter("Leave now and lose them");
  await see(page, "You have left the project");
  await page.reload();
  await see(page, "Join Test project");
  await stored(page, "");
});
