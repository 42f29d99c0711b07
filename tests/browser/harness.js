// A static host for dist/, Chromium, and the native program.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

/** @import { Browser, BrowserContextOptions, Page } from "playwright-core" */

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const shared = join(root, "../shared");
export const nativeProgram = process.env.CHIRPLESS ?? join(root, "target/debug/chirpless");
/** CI skips nothing, so a test that cannot run there fails. */
export const needsShared = { skip: process.env.CI !== "true" && !existsSync(shared) && "needs ../shared" };

const scratch = mkdtempSync(join(tmpdir(), "chirpless-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

/** A name for this machine that browsers do not trust as they do 127.0.0.1. */
export const PLAIN_HOST = "plain.test";

const SITE_PATH = "/some/sub-path/";
const BLANK_PAGE = '<!doctype html><link rel="icon" href="data:,"><input type="file" multiple>';
export const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 300_000);

/** @type {Record<string, string>} */
const MEDIA_TYPES = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

/**
 * Serves dist/ from a sub-path and a blank page at the root, with no header but the media type.
 * @param {{ headers?: Record<string, string>, without?: string, prelude?: string }} [options] More headers; a file to
 *   leave out; a script that each worker runs first.
 */
export async function host({ headers = {}, without, prelude = "" } = {}) {
  const dist = join(root, "dist");
  const names = readdirSync(dist).filter((name) => name !== without);
  const server = createServer(({ url }, response) => {
    const name = url === SITE_PATH ? "index.html" : names.find((name) => url === SITE_PATH + name);
    if (name) response.writeHead(200, { "content-type": MEDIA_TYPES[extname(name)], ...headers });
    else response.writeHead(url === "/" ? 200 : 404, { "content-type": "text/html" });
    if (name === "worker-start.js") response.write(prelude);
    response.end(name ? readFileSync(join(dist, name)) : BLANK_PAGE);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  const origin = `http://127.0.0.1:${port}`;
  return { blank: `${origin}/`, page: origin + SITE_PATH, module: `${origin}${SITE_PATH}chirpless.js` };
}

/**
 * With WebGPU the adapter is SwiftShader on every machine.
 * @param {{ webgpu: boolean }} options
 */
export function launch({ webgpu }) {
  const executablePath = process.env.CHROMIUM;
  assert.ok(executablePath, "set CHROMIUM to the browser's path, or run tools/test browser");
  const gpu = webgpu ? ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"] : ["--disable-gpu"];
  return chromium.launch({ executablePath, args: ["--disable-quic", "--no-proxy-server", `--host-resolver-rules=MAP ${PLAIN_HOST} 127.0.0.1`, ...gpu] });
}

/**
 * Opens a tab for one test, which fails if it, or a tab beside it, throws or asks for anything off this machine.
 * @param {import("node:test").TestContext} test
 * @param {Browser} browser
 * @param {string} address
 * @param {BrowserContextOptions} [options]
 */
export async function open(test, browser, address, options) {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(PATIENCE_MS);
  /** @type {string[]} */
  const faults = [];
  context.on("weberror", (fault) => faults.push(fault.error().message));
  context.on("request", (request) => {
    const { hostname } = new URL(request.url().replace(/^blob:/, ""));
    if (!["127.0.0.1", PLAIN_HOST].includes(hostname)) faults.push(`request for ${request.url()}`);
  });
  test.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  const page = await context.newPage();
  await page.goto(address);
  return page;
}

/**
 * Opens the blank page with the module as `chirpless`, and a folder's files as `inputs`.
 * @param {import("node:test").TestContext} test
 * @param {Browser} browser
 * @param {{ blank: string, module: string }} site
 * @param {string} [folder]
 * @returns {Promise<Page>}
 */
export async function openModule(test, browser, site, folder) {
  const page = await open(test, browser, site.blank);
  const names = folder ? filesIn(folder, { recursive: true }) : [];
  await page.setInputFiles("input", names.map((name) => join(folder ?? "", name)));
  await page.evaluate(
    async ({ module, names }) => {
      const picked = document.querySelector("input")?.files ?? [];
      globalThis.inputs = Object.fromEntries(names.map((name, index) => [name, picked[index]]));
      globalThis.chirpless = await import(module);
    },
    { module: site.module, names },
  );
  return page;
}

/**
 * @param {string} folder
 * @param {{ recursive?: boolean }} [options]
 */
export function filesIn(folder, options) {
  return readdirSync(folder, { ...options, encoding: "utf8" }).filter((name) => statSync(join(folder, name)).isFile());
}

/** A new folder that goes when the tests end. */
export function scratchFolder() {
  return mkdtempSync(join(scratch, "folder-"));
}

/**
 * Runs a program that must succeed, and gives what it printed.
 * @param {string} program
 * @param {string[]} args
 * @param {string} folder
 * @param {NodeJS.ProcessEnv} [env]
 */
export function execute(program, args, folder, env) {
  const { status, error, stdout, stderr } = spawnSync(program, args, { cwd: folder, env, encoding: "utf8" });
  assert.equal(status, 0, `${program} ${args.join(" ")}\n${error ?? stdout + stderr}`);
  return stdout;
}

/**
 * @param {string[]} args
 * @param {string} folder
 */
export function native(args, folder) {
  return execute(nativeProgram, args, folder, { ...process.env, CHIRPLESS_OVERWRITE: "1" });
}

/**
 * The rows of a result file, by column heading.
 * @param {string} text
 * @returns {Record<string, number>[]}
 */
export function resultRows(text) {
  assert.ok(text.endsWith("%DONE\n"), "the result file is complete");
  const lines = text.trimEnd().split("\n");
  const headings = lines[lines.indexOf("%% columns:") + 1].split(" ").slice(1);
  return lines
    .filter((line) => !line.startsWith("%"))
    .map((line) => Object.fromEntries(line.split(" ").map((field, column) => [headings[column], Number(field)])));
}

/**
 * @param {string} text A result file.
 */
export function loudestRow(text) {
  return resultRows(text).reduce((best, row) => (row["<2F>"] > best["<2F>"] ? row : best));
}
