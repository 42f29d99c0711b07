// Runs a chirpless search in a Web Worker. The files beside this one are loaded when a search starts.

import { perform } from "./jobs.js";

export { ChirplessSearch } from "./element.js";
export { Control } from "./jobs.js";

/** @import { Control, Message } from "./jobs.js" */

/** @typedef {Blob | Uint8Array} FileContent */
/** @typedef {Record<string, FileContent> | Map<string, FileContent>} Files */

/**
 * @typedef {object} Device
 * @property {string} name
 * @property {"gpu" | "software-gpu" | "cpu"} kind
 */

/**
 * @typedef {object} Progress
 * @property {"searching" | "recalculating"} stage
 * @property {Device} device
 * @property {number} done Templates searched so far.
 * @property {number} total Templates in all.
 * @property {number} rate Templates per second.
 * @property {number | undefined} secondsLeft Undefined until there is a rate.
 * @property {number} segments
 * @property {string[]} detectors
 * @property {string[]} warnings Those given so far.
 */

/**
 * A place in the space of signals, at the search's reference time.
 * @typedef {object} Template
 * @property {number} frequency In Hz.
 * @property {number} alpha Right ascension in radians.
 * @property {number} delta Declination in radians.
 * @property {number} f1dot In Hz/s.
 * @property {number} f2dot In Hz/s².
 * @property {number} f3dot In Hz/s³.
 * @property {{ asini: number, period: number, tp: number, ecc: number, argp: number }} [orbit] For a binary, as the `--orbit` flags give it.
 */

/**
 * @typedef {object} Score
 * @property {number} value The statistic that ranks the candidates.
 * @property {number} twoF Mean 2F over the segments.
 * @property {number} numberCount Segments whose 2F passes the threshold.
 * @property {number | undefined} recalculatedTwoF With `--recalcToplistStats`.
 */

/** @typedef {Template & Score} Candidate */
/** @typedef {"2F" | "nc" | "BSGL" | "BSGLtL" | "BtSGLtL"} Statistic */

/**
 * What a search has found so far.
 * @typedef {object} Snapshot
 * @property {Statistic} statistic What `value` is.
 * @property {number} segments
 * @property {number} done Templates searched so far.
 * @property {{ frequency: number, f1dot: number, alpha: number, delta: number, value: number, twoF: number }[]} best
 *   At most 2,000, best first.
 * @property {{ alpha: number, delta: number, value: number | undefined }[]} sky The loudest value at each sky point.
 * @property {number[]} sample A histogram of mean 2F over random templates, from 0.
 * @property {number} sampleStep The width of its bins.
 */

/**
 * @typedef {object} SearchResult
 * @property {Record<string, string>} files The text of each output file, by name.
 * @property {Device} device
 * @property {string[]} warnings
 * @property {number} templates How many were searched.
 * @property {number} seconds How long that took, without reading the data.
 * @property {number} segments
 * @property {string[]} detectors
 * @property {Statistic} statistic What ranks the candidates.
 * @property {Candidate[]} candidates The best 100 of the first toplist, best first.
 */

/** @typedef {SearchResult & { injection: Template, found: boolean, size: number }} DemoResult */

/**
 * @typedef {object} Controls
 * @property {(progress: Progress) => void} [onProgress] Called up to ten times a second, once the data are read.
 * @property {(snapshot: Snapshot) => void} [onSnapshot] Called about four times a second.
 * @property {(checkpoint: Uint8Array) => void} [onCheckpoint] Each replaces the earlier ones.
 * @property {number} [checkpointPeriod] Seconds between checkpoints; 60 by default.
 * @property {Uint8Array} [resume] A checkpoint of the same search, to continue from.
 * @property {Control} [control] Pauses, resumes and slows the search.
 * @property {AbortSignal} [signal] Stops the work; the promise then rejects with the signal's reason.
 */

/**
 * @typedef {object} Job
 * @property {string[]} args The command line, with or without a leading "search".
 * @property {Files} [files] The inputs that it names.
 */

/**
 * The seed picks the noise, and the pulsar's parameters that are not given.
 * @typedef {object} SceneOptions
 * @property {"demo" | "all-sky" | "directed" | "line"} [preset]
 * @property {number} [seed]
 * @property {number} [strength] A multiple of the preset's strain amplitude.
 * @property {number} [frequency] In Hz.
 * @property {number} [alpha] Right ascension in radians.
 * @property {number} [delta] Declination in radians.
 * @property {number} [size] Tens of millions of templates, from 1 to 50,000. With the seed, it fixes the data.
 * @property {number} [seconds] Without `size`, sizes the search to take about this long here. Without either, it is the smallest.
 * @property {"auto" | "gpu" | "cpu"} [device]
 */

/**
 * Runs `chirpless search`. It rejects with an Error that says what is wrong.
 * @param {Job & Controls} options
 * @returns {Promise<SearchResult>}
 */
export async function search(options) {
  check(options, "search");
  const request = { job: { search: searchOptions(options) }, command: command(options) };
  return (await perform(request, searchControls(options))).search;
}

/**
 * @typedef {object} Study
 * @property {(share: number) => void} [onProgress] Called with the fraction done, from 0 to 1.
 * @property {AbortSignal} [signal]
 */

/** @typedef {{ value: number, error: number }} Measured An estimate and its standard error. */

/**
 * Runs `chirpless cluster` on `toplist`, the text of one of the job's result files.
 * `lines` names those of its `files` that list known lines.
 * @param {Job & Study & { toplist: string, lines?: string[], falseAlarm?: number }} options
 * @returns {Promise<{ csv: string, warnings: string[], clusters: (Template & { rank: number, value: number, twoF: number,
 *   members: number, marks: ("line" | "detector" | "segment" | "noise")[], reasons: string[] })[] }>}
 */
export async function cluster(options) {
  check(options, "cluster");
  const job = { cluster: pick(options, { toplist: "string", lines: "object", falseAlarm: "number" }) };
  const { clustering, csv } = (await perform({ job, command: command(options) }, studyControls(options))).cluster;
  return { ...clustering, csv };
}

/**
 * Runs `chirpless follow-up` on candidates of the job's search.
 * @param {Job & Study & { candidates: Template[], skyRadius?: number, falseAlarm?: number }} options
 * @returns {Promise<{ warnings: string[], candidates: { verdict: "confirmed" | "inconclusive" |
 *   "unmodelled" | "duplicate" | "rejected" | "skipped", reason: string,
 *   twoF: number, best: Template, errors: Template, h0: Measured, cosi: Measured, psi: Measured }[] }>}
 */
export async function followUp(options) {
  check(options, "followUp");
  const job = { followUp: pick(options, { candidates: "object", epoch: "number", skyRadius: "number", falseAlarm: "number" }) };
  return (await perform({ job, command: command(options) }, studyControls(options))).followUp;
}

/**
 * Runs `chirpless demo`: hides a faint pulsar in simulated noise, then searches for it blind.
 * @param {SceneOptions & Controls} [options]
 * @returns {Promise<DemoResult>}
 */
export async function demo(options = {}) {
  check(options, "demo");
  const job = { demo: /** @type {[object, any]} */ ([sceneRequest(options), searchOptions(options)]) };
  return (await perform({ job, command: command({ args: [] }) }, searchControls(options))).search;
}

/**
 * Simulates a demo's data without searching them. Pass the result to `search`.
 * @param {SceneOptions & { signal?: AbortSignal }} [options]
 * @returns {Promise<{ args: string[], files: Record<string, Blob>, injection: Template, strain: number,
 *   line: number | undefined, templates: number, size: number }>}
 */
export async function scene(options = {}) {
  check(options, "scene");
  const request = { job: { scene: sceneRequest(options) }, command: command({ args: [] }) };
  const { command: { args, files }, truth } = (await perform(request, { signal: options.signal })).scene;
  return { args, files: Object.fromEntries(files.map((/** @type {any} */ { name, blob }) => [name, blob])), ...truth };
}

/**
 * @param {unknown} options
 * @param {string} name The function's.
 */
function check(options, name) {
  if (options && typeof options === "object" && !Array.isArray(options)) return;
  const example = ["demo", "scene"].includes(name) ? '{ preset: "directed" }' : '{ args: ["@search.cfg"], files }';
  throw new TypeError(`${name}() takes an object of options, such as ${example}`);
}

/**
 * Those of the named options that are given, each checked to be of its type.
 * @param {Record<string, any>} options
 * @param {Record<string, "string" | "number" | "object">} types
 */
function pick(options, types) {
  const given = Object.keys(types).filter((name) => options[name] !== undefined && options[name] !== null);
  const wrong = given.find((name) => typeof options[name] !== types[name]);
  if (wrong) throw new TypeError(`${wrong} must be ${types[wrong] === "object" ? "an array" : `a ${types[wrong]}`}`);
  return Object.fromEntries(given.map((name) => [name, options[name]]));
}

/**
 * Files go to the worker as blobs, which needs no further copy and leaves the caller's bytes as they are.
 * @param {Job} job
 */
function command({ args, files = {} }) {
  if (!Array.isArray(args) || args.some((arg) => typeof arg !== "string")) {
    throw new TypeError('args must be an array of strings, such as ["@search.cfg", "--nCand1=100"]');
  }
  const blobs = (files instanceof Map ? [...files] : Object.entries(files)).map(([name, content]) => {
    if (content instanceof Blob) return { name, blob: content };
    if (ArrayBuffer.isView(content)) return { name, blob: new Blob([/** @type {Uint8Array<ArrayBuffer>} */ (content)]) };
    throw new TypeError(`the file "${name}" must be a Blob or a Uint8Array; for text, pass new Blob([text])`);
  });
  return { args, files: blobs };
}

/** @param {SceneOptions} options */
function sceneRequest({ preset = "demo", seed = 1, ...rest }) {
  if (!Number.isInteger(seed) || seed < 0 || seed >= 2 ** 32) {
    throw new TypeError("seed must be a whole number from 0 to 4294967295");
  }
  const pulsar = pick(rest, { strength: "number", frequency: "number", alpha: "number", delta: "number" });
  const { size, seconds, device } = pick(rest, { size: "number", seconds: "number", device: "string" });
  if (size !== undefined && !(size >= 1 && size <= 50_000)) throw new TypeError("size must be a number from 1 to 50000");
  return { preset, seed, pulsar, ...(device && { device }), ...(size ? { size } : { seconds }) };
}

/**
 * The worker makes only the snapshots and checkpoints that have a listener.
 * @param {Controls} controls
 */
function searchOptions({ resume, onSnapshot, onCheckpoint, ...rest }) {
  if (resume && !(resume instanceof Uint8Array)) throw new TypeError("resume must be a Uint8Array, as onCheckpoint gave it");
  const { checkpointPeriod = 60 } = pick(rest, { checkpointPeriod: "number" });
  return { resume: resume || undefined, checkpointPeriod: onCheckpoint ? checkpointPeriod : undefined, snapshots: Boolean(onSnapshot) };
}

/** @param {Controls} controls */
function searchControls({ signal, control, onProgress, onSnapshot, onCheckpoint }) {
  const onMessage = (/** @type {Message} */ message) => {
    if ("progress" in message) onProgress?.(message.progress);
    else if ("snapshot" in message) onSnapshot?.(message.snapshot);
    else if ("checkpoint" in message) onCheckpoint?.(message.checkpoint);
  };
  return { signal, control, onMessage };
}

/** @param {Study} study */
function studyControls({ signal, onProgress }) {
  return { signal, onMessage: (/** @type {Message} */ message) => "fraction" in message && onProgress?.(message.fraction) };
}
