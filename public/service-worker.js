// Keeps one whole version of the page for offline use. Only index.html and volunteer.html register it.
//
// A new version is stored beside the old one, and takes over once no tab uses that. So a tab that
// starts a worker hours after it was opened still gets the worker that fits it.

/** @type {Record<string, string>} Each file's SHA-256, from tools/site. Without them nothing is kept. */
const FILES = {};
const VERSION = "unstamped";

const worker = /** @type {any} */ (self);
/** @type {string} */
const folder = worker.registration.scope;
// Other folders of this origin may hold other versions, with caches of their own.
const PREFIX = `chirpless-page ${folder} `;
const CACHE = PREFIX + VERSION;

class OtherVersion extends Error {}

/** @param {Response} response */
async function digest(response) {
  const bytes = new Uint8Array(await crypto.subtle.digest("SHA-256", await response.clone().arrayBuffer()));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * What the page has just fetched is not fetched again, if it is of this version.
 * @param {string} name
 */
async function fetchThisVersion(name) {
  for (const cache of /** @type {const} */ (["force-cache", "reload"])) {
    const response = await fetch(name === "index.html" ? folder : folder + name, { cache });
    if ((await digest(response)) === FILES[name]) return response;
  }
  throw new OtherVersion(`${folder}${name} is missing or of another version`);
}

/**
 * The part "page" is all that the demo's search needs. The others are stored only for those who use them.
 * @param {string} name
 */
function partOf(name) {
  return name.match(/^(volunteer|workbench|worker|analysis|strain)[._]/)?.[1] ?? "page";
}

/**
 * @param {string} name
 * @param {string} [cacheName]
 */
function kept(name, cacheName) {
  return caches.match(folder + name, { cacheName, ignoreVary: true });
}

/** @param {string} part */
async function store(part) {
  const names = Object.keys(FILES).filter((name) => partOf(name) === part);
  if ((await Promise.all(names.map((name) => kept(name, CACHE)))).every(Boolean)) return;
  const responses = await Promise.all(names.map(fetchThisVersion));
  const cache = await caches.open(CACHE);
  await Promise.all(names.map((name, index) => cache.put(folder + name, responses[index])));
}

/** What worked offline before an update still does after it. */
async function install() {
  const parts = new Set(["page"]);
  for (const name of Object.keys(FILES)) if (await kept(name)) parts.add(partOf(name));
  if (parts.has("worker")) parts.add("workbench");
  await Promise.all([...parts].map(store));
}

async function activate() {
  const outdated = (await caches.keys()).filter((name) => name.startsWith(PREFIX) && name !== CACHE);
  await Promise.all(outdated.map((name) => caches.delete(name)));
  await worker.clients.claim();
}

/**
 * @param {string} name
 * @param {Request} request
 */
async function answer(name, request) {
  try {
    // A part of another version might not understand this page.
    if (partOf(name) !== "page" && partOf(name) !== "volunteer") await store(partOf(name));
  } catch (error) {
    // With full storage, the part still works online.
    if (!(error instanceof OtherVersion)) return fetchThisVersion(name);
    // The host has moved on. Unless another tab needs this version, a reload then gets the new one.
    if ((await worker.clients.matchAll()).length < 2) await worker.registration.unregister();
    throw error;
  }
  return (await kept(name, CACHE)) ?? fetch(request);
}

worker.oninstall = (/** @type {any} */ event) => event.waitUntil(install());
// A page that runs searches names its part.
worker.onmessage = (/** @type {any} */ event) => event.waitUntil(Promise.all([event.data, "worker"].map(store)));
worker.onactivate = (/** @type {any} */ event) => event.waitUntil(activate());
worker.onfetch = (/** @type {any} */ event) => {
  const [address] = event.request.url.split(/[?#]/);
  const name = address.slice(folder.length) || "index.html";
  if (event.request.method === "GET" && address.startsWith(folder) && Object.hasOwn(FILES, name)) {
    event.respondWith(answer(name, event.request));
  }
};
