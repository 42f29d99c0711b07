// A BOINC project on loopback that hosts the page. It answers only requests that a real server has answered, and as that did.
//
// To record anew, set NEW_BOINC_PROJECT to a program that takes a campaign's folder, installs it in a fresh project named
// "gw" on this machine, and prints that project's address. docs/architecture.md says what the project must hold.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, extname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { dist, MEDIA_TYPES } from "./folder-host.js";
import { execute, root } from "./harness.js";

const PAGE_PATH = "/gw/chirpless/";
const UPLOAD_MARK = "<data>\n";
const WEEK = 7 * 86_400;
/** A real server's least time between requests, and a round of its daemons. */
const REAL_PAUSE_MS = 15_000;
/** What differs from run to run in a request, and the wording of a failure. */
const VARYING = /<(host_cpid|p_model|d_total|d_free|final_\w+_time|nbytes|md5_cksum|stderr_out|(?:app_)?version_num)>.*</g;

/** @param {Buffer} bytes */
const md5 = (bytes) => createHash("md5").update(bytes).digest("hex");

/**
 * @param {string} text
 * @param {string} tag
 */
const field = (text, tag) => text.match(`<${tag}>(.*)</${tag}>`)?.[1] ?? "";

/**
 * The replies by their requests.
 * @param {string} file
 */
function readRecording(file) {
  const exchanges = readFileSync(file, "utf8").split("=== request\n").slice(1);
  const pairs = exchanges.map((exchange) => exchange.split("=== reply\n"));
  return new Map(pairs.map(([request, reply]) => [request.replace(VARYING, "<$1>*<"), reply]));
}

/**
 * Leaves out a front page's prose and the key for code, which the page has no use for.
 * @param {string} reply
 */
function shortened(reply) {
  const lines = reply.replace(/<code_sign_key>[^]*<\/code_sign_key>/, "").split("\n");
  const kept = lines.filter((line) => (reply.includes("boinc_scheduler") ? line.includes("scheduler") : line.trim()));
  return `${kept.join("\n")}\n`;
}

/**
 * @param {import("node:test").TestContext} test It fails unless the page makes just the recorded requests.
 * @param {string} name Of the recording.
 * @param {string} campaign A folder that has been submitted to BOINC.
 */
export async function hostProject(test, name, campaign) {
  const recording = join(root, "tests/browser/recordings", `${name}.txt`);
  const maker = process.env.NEW_BOINC_PROJECT;
  const real = maker && new URL(execute(maker, [campaign], root).trim()).origin;
  /** @type {Map<string, string>} */
  const replies = real ? new Map() : readRecording(recording);
  /** @type {Set<string>} */
  const asked = new Set();
  let hasNewPassword = false;
  const { id } = JSON.parse(readFileSync(join(campaign, "campaign.json"), "utf8"));
  const listed = readFileSync(join(campaign, "boinc/files.txt"), "utf8").trim().split("\n").map((line) => line.split(" "));
  const inputs = new Map(listed.map(([name, path]) => [name, readFileSync(join(campaign, path))]));

  /**
   * Puts this run's addresses, files and time into a recorded reply.
   * @param {string} reply
   */
  function fitted(reply) {
    const describe = (/** @type {string} */ info) => {
      const bytes = inputs.get(field(info, "name"));
      return bytes ? info.replace(/(?<=<md5_cksum>)\w+/, md5(bytes)).replace(/(?<=<nbytes>)\d+/, `${bytes.length}`) : info;
    };
    return reply
      .replaceAll("{ORIGIN}", origin)
      .replaceAll("{CAMPAIGN}", id)
      .replace(/<file_info>[^]*?<\/file_info>/g, describe)
      .replace(/(?<=<report_deadline>)\d+/g, `${project.now + WEEK}`);
  }

  /**
   * @param {string} path
   * @param {Buffer} body
   */
  async function converse(path, body) {
    const [text] = body.toString().split(new RegExp(`(?<=${UPLOAD_MARK})`));
    if (text.endsWith(UPLOAD_MARK)) {
      const file = body.subarray(Buffer.byteLength(text));
      const isWhole = field(text, "nbytes") === `${file.length}` && field(text, "md5_cksum") === md5(file);
      if (isWhole) project.uploads.set(field(text, "name"), file);
    }
    // The same request for a key has another answer once the password has changed.
    const era = hasNewPassword && path.includes("am_get_info") ? " (new password)" : "";
    const request = `${path}${era}\n${text}`.replaceAll(id, "{CAMPAIGN}").replace(VARYING, "<$1>*<");
    asked.add(request);
    if (real) {
      const answer = await fetch(real + path, body.length ? { method: "POST", body: new Uint8Array(body) } : {});
      replies.set(request, shortened(await answer.text()).replaceAll(real, "{ORIGIN}").replaceAll(id, "{CAMPAIGN}"));
    }
    const reply = replies.get(request);
    if (!reply) test.diagnostic(`not in the recording:\n${request}`);
    if (text.startsWith("<scheduler_request>")) project.requests.push(text);
    return reply && project.alter(fitted(reply));
  }

  const server = createServer(async (request, response) => {
    const [path, body] = [request.url ?? "", await buffer(request)];
    const name = basename(path) === "chirpless" ? "index.html" : basename(path);
    if (!path.startsWith(PAGE_PATH)) project.tried.push(name);
    if (project.isAway) return response.writeHead(503).end();
    const status = path.startsWith(PAGE_PATH) ? undefined : project.refuse(name, body.toString());
    if (status) return status === "hang" || response.writeHead(status).end();
    let content;
    if (path.startsWith(PAGE_PATH)) {
      response.setHeader("content-type", MEDIA_TYPES[extname(name)] ?? "text/plain");
      content = existsSync(join(dist, name)) && readFileSync(join(dist, name));
    } else if (path.startsWith("/gw/download/")) {
      content = await project.deliver(inputs.get(name) ?? Buffer.of());
    } else {
      content = await converse(path, body);
    }
    response.writeHead(content ? 200 : 404).end(content || "");
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const origin = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
  test.after(() => {
    server.close().closeAllConnections();
    if (real) writeFileSync(recording, [...replies].map(([request, reply]) => `=== request\n${request}=== reply\n${reply}`).join(""));
    assert.deepEqual([...asked].sort(), [...replies.keys()].sort());
  });

  const project = {
    page: `${origin}${PAGE_PATH}volunteer.html`,
    inputs: [...inputs.keys()],
    /** The page's time, in seconds. It stands still until `pass` moves it. */
    now: Math.round(Date.now() / 1000),
    isAway: false,
    /** @type {string[]} The last part of each path that was asked for, answered or not, except the page's own. */
    tried: [],
    /** @type {string[]} Those that the scheduler got. */
    requests: [],
    /** @type {Map<string, Buffer>} Those that were as long as they said, and had their checksums. */
    uploads: new Map(),
    /** @type {(name: string, body: string) => number | "hang" | false} What a request gets in place of its answer. */
    refuse: () => false,
    /** @type {(reply: string) => string} */
    alter: (reply) => reply,
    /** @type {(file: Buffer) => Buffer | Promise<Buffer>} */
    deliver: (file) => file,
    /**
     * @param {import("playwright-core").Page} page
     * @param {number} seconds
     */
    async pass(page, seconds) {
      if (real && seconds) await sleep(REAL_PAUSE_MS);
      project.now += seconds;
      await page.clock.setFixedTime(project.now * 1000);
    },
    /**
     * Uses a real project's own form, for the account that last logged in.
     * @param {string} passwd
     */
    async changePassword(passwd) {
      if (real) {
        const headers = { cookie: `auth=${project.tried.findLast((name) => name.includes("account_key="))?.split("=")[1]}` };
        const form = await (await fetch(`${real}/gw/edit_passwd_form.php`, { headers })).text();
        const body = new URLSearchParams({ passwd, token: form.match(/name="?token"? value="?(\w+)/)?.[1] ?? "" });
        const answer = await fetch(`${real}/gw/edit_passwd_action.php`, { method: "POST", headers, body });
        assert.match(await answer.text(), /has been changed/);
      }
      hasNewPassword = true;
    },
    /** Keeps downloads waiting until the function that it gives is called. */
    holdDownloads() {
      const gate = new AbortController();
      const opened = once(gate.signal, "abort");
      project.deliver = (file) => opened.then(() => file);
      return () => gate.abort();
    },
  };
  return project;
}
