// A static host for any folder, which tells what it has sent.

import { once } from "node:events";
import { cpSync, existsSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";

import { root, scratchFolder } from "./harness.js";

export const dist = join(root, "dist");

/** @type {Record<string, string>} */
export const MEDIA_TYPES = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

/**
 * @param {string} folder
 * @param {Record<string, string>} [headers]
 */
export async function serve(folder, headers) {
  /** @type {{ name: string, body: Buffer }[]} */
  const sent = [];
  /** @type {Set<string>} Each of these names is refused once, as by a busy server. */
  const busy = new Set();
  const server = createServer(({ url = "/" }, response) => {
    const name = decodeURIComponent(new URL(url, "http://host").pathname).replace(/\/$/, "/index.html").slice(1);
    const file = join(folder, name);
    if (busy.delete(name)) return response.writeHead(503, headers).end();
    if (!existsSync(file) || !statSync(file).isFile()) return response.writeHead(404, headers).end();
    const body = readFileSync(file);
    sent.push({ name, body });
    response.writeHead(200, { "content-type": MEDIA_TYPES[extname(name)] ?? "application/octet-stream", ...headers }).end(body);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  const stop = () => server.close().closeAllConnections();
  return { address: `http://127.0.0.1:${port}/`, sent, busy, stop };
}

/** @param {string} folder */
export function scratchCopy(folder) {
  const copy = scratchFolder();
  cpSync(folder, copy, { recursive: true });
  return copy;
}
