// Runs a chirpless search in a Web Worker. The files beside this one are loaded when a search starts.

import { perform } from "./jobs.js";

export { ChirplessSearch } from "./element.js";
export { Control } from "./jobs.js";

/** @import { Control, Files } from "./jobs.js" */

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

/** @typedef {SearchResult & { injection: Template, found: boolean }} DemoResult */

/**
 * @typedef {object} Controls
 * @property {(progress: Progress) => void} [onProgress] Called up to ten times a second, once the data are read.
 * @property {(snapshot: Snapshot) => void} [onSnapshot] Called about four times a second.
 * @property {(checkpoint: Uint8Array) => void} [onCheckpoint] Each replaces the earlier ones.
 * @property {number} [checkpointPeriod] Seconds between checkpoints; 60 by default.
 * @property {Uint8Array} [resume] A checkpoint of the same search, to go on from.
 * @property {Control} [control] Pauses, resumes and slows the search.
 * @property {AbortSignal} [signal] Stops the work; the promise then rejects with the signal's reason.
 */

/**
 * @typedef {object} Job
 * @property {string[]} args The command line, with or without a leading "search".
 * @property {Files} [files] The inputs that it names.
 */

/**
 * The seed picks the noise, and whatever is left open of the pulsar.
 * @typedef {object} Wishes
 * @property {"demo" | "all-sky" | "directed" | "line"} [preset]
 * @property {number} [seed]
 * @property {number} [strength] A multiple of the preset's strain amplitude.
 * @property {number} [frequency] In Hz.
 * @property {number} [alpha] Right ascension in radians.
 * @property {number} [delta] Declination in radians.
 * @property {number} [seconds] Sizes the search to take about this long here. Without it, the search is the smallest.
 * @property {"auto" | "gpu" | "cpu"} [device]
 */

/**
 * Runs `chirpless search`. It rejects with an Error that says what is wrong.
 * @param {Job & Controls} options
 * @returns {Promise<SearchResult>}
 */
export async function search(options) {
  if (options.resume && !(options.resume instanceof Uint8Array)) {
    throw new TypeError("resume must be a Uint8Array, as onCheckpoint gave it");
  }
  return perform("search", checked(options));
}

/**
 * @typedef {object} Study
 * @property {(share: number) => void} [onProgress] Told the share done, from 0 to 1.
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
  const { clustering, csv } = await perform("cluster", checked(options));
  return { ...clustering, csv };
}

/**
 * Runs `chirpless follow-up` on candidates of the job's search.
 * @param {Job & Study & { candidates: Template[], skyRadius?: number, falseAlarm?: number }} options
 * @returns {Promise<{ warnings: string[], candidates: { verdict: "confirmed" | "inconclusive" | "rejected", reason: string,
 *   twoF: number, best: Template, errors: Template, h0: Measured, cosi: Measured, psi: Measured }[] }>}
 */
export async function followUp(options) {
  return perform("followUp", checked(options));
}

/**
 * @template {Job} Options
 * @param {Options} options
 */
function checked({ args, ...rest }) {
  if (!Array.isArray(args) || args.some((arg) => typeof arg !== "string")) {
    throw new TypeError('args must be an array of strings, such as ["@search.cfg", "--nCand1=100"]');
  }
  return { args, ...rest };
}

/**
 * Runs `chirpless demo`: hides a faint pulsar in simulated noise, then searches for it blind.
 * @param {Wishes & Controls} [options]
 * @returns {Promise<DemoResult>}
 */
export async function demo(options = {}) {
  return perform("demo", withDefaults(options));
}

/**
 * Simulates a demo's data without searching them. Pass the result to `search`.
 * @param {Wishes & { signal?: AbortSignal }} [options]
 * @returns {Promise<{ args: string[], files: Record<string, Blob>, injection: Template, strain: number,
 *   line: number | undefined, templates: number }>}
 */
export async function scene(options = {}) {
  return perform("scene", withDefaults(options));
}

/** @param {Wishes} wishes */
function withDefaults({ preset = "demo", seed = 1, ...rest }) {
  if (!Number.isInteger(seed) || seed < 0 || seed >= 2 ** 32) {
    throw new TypeError("seed must be a whole number from 0 to 4294967295");
  }
  return { preset, seed, ...rest };
}
