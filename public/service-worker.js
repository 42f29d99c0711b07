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
  throw new Error(`${folder}${name} is missing or of another version`);
}

/**
 * The volunteers' page, the analysis and the HDF5 reader are stored only for those who use them.
 * @param {string} name
 */
function partOf(name) {
  return ["volunteer", "analysis", "strain"].find((part) => name.startsWith(part)) ?? "page";
}

/** @param {string} part */
async function store(part) {
  const names = Object.keys(FILES).filter((name) => partOf(name) === part);
  const responses = await Promise.all(names.map(fetchThisVersion));
  const cache = await caches.open(CACHE);
  await Promise.all(names.map((name, index) => cache.put(folder + name, responses[index])));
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
  const kept = () => caches.match(folder + name, { cacheName: CACHE, ignoreVary: true });
  // Another version's workers might not understand this page.
  if (["analysis", "strain"].includes(partOf(name)) && !(await kept())) await store(partOf(name));
  return (await kept()) ?? fetch(request);
}

worker.oninstall = (/** @type {any} */ event) => event.waitUntil(store("page"));
worker.onmessage = (/** @type {any} */ event) => event.waitUntil(store("volunteer"));
worker.onactivate = (/** @type {any} */ event) => event.waitUntil(activate());
worker.onfetch = (/** @type {any} */ event) => {
  const [address] = event.request.url.split(/[?#]/);
  const name = address.slice(folder.length) || "index.html";
  if (event.request.method === "GET" && address.startsWith(folder) && Object.hasOwn(FILES, name)) {
    event.respondWith(answer(name, event.request));
  }
};
