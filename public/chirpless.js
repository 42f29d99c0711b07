// Runs a chirpless search in a Web Worker. The files beside this one are loaded when a search starts.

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

/**
 * @typedef {object} SearchResult
 * @property {Record<string, string>} files The text of each output file, by name.
 * @property {Device} device
 * @property {string[]} warnings
 * @property {number} templates How many were searched.
 * @property {number} seconds How long that took, without reading the data.
 * @property {"2F" | "nc" | "BSGL" | "BSGLtL" | "BtSGLtL"} statistic What ranks the candidates.
 * @property {Candidate[]} candidates The best 100 of the first toplist, best first.
 */

/** @typedef {SearchResult & { injection: Template, found: boolean }} DemoResult */

/**
 * @typedef {object} Controls
 * @property {(progress: Progress) => void} [onProgress] Called up to ten times a second, once the data are read.
 * @property {AbortSignal} [signal] Stops the work; the promise then rejects with the signal's reason.
 */

/** @typedef {Blob | Uint8Array} FileContent */

/**
 * Runs `chirpless search`. It rejects with an Error that says what is wrong.
 * @param {{ args: string[], files?: Record<string, FileContent> | Map<string, FileContent> } & Controls} options
 *   `args` is the command line, with or without a leading "search"; `files` holds the inputs that it names.
 * @returns {Promise<SearchResult>}
 */
export async function search({ args, files = {}, onProgress, signal }) {
  if (!Array.isArray(args) || args.some((arg) => typeof arg !== "string")) {
    throw new TypeError('args must be an array of strings, such as ["@search.cfg", "--nCand1=100"]');
  }
  const entries = files instanceof Map ? [...files] : Object.entries(files);
  const blobs = entries.map(([name, content]) => ({ name, blob: toBlob(name, content) }));
  return runInWorker({ search: { args, files: blobs } }, { onProgress, signal });
}

/**
 * Runs `chirpless demo`: hides a faint pulsar in simulated noise, then searches for it blind.
 * @param {{ seed?: number, device?: "auto" | "gpu" | "cpu" } & Controls} [options]
 *   The same seed gives the same pulsar and noise.
 * @returns {Promise<DemoResult>}
 */
export async function demo({ seed = 1, device = "auto", onProgress, signal } = {}) {
  if (!Number.isSafeInteger(seed) || seed < 0) {
    throw new TypeError("seed must be a whole number, 0 or more");
  }
  return runInWorker({ demo: { seed, device } }, { onProgress, signal });
}

/**
 * A blob goes to the worker without another copy, and leaves the caller's bytes as they are.
 * @param {string} name
 * @param {FileContent} content
 * @returns {Blob}
 */
function toBlob(name, content) {
  if (content instanceof Blob) return content;
  if (ArrayBuffer.isView(content)) return new Blob([/** @type {Uint8Array<ArrayBuffer>} */ (content)]);
  throw new TypeError(`the file "${name}" must be a Blob or a Uint8Array; for text, pass new Blob([text])`);
}

/**
 * Each job has a worker to itself: ending the worker is the one way to stop it and to free its memory.
 * @template T
 * @param {object} job
 * @param {Controls} controls
 * @returns {Promise<T>}
 */
async function runInWorker(job, { onProgress, signal }) {
  signal?.throwIfAborted();
  const script = new URL("worker-start.js", import.meta.url);
  // A worker's script must be of the page's origin. A blob is, and may import from anywhere.
  const relay =
    script.origin !== self.origin &&
    URL.createObjectURL(new Blob([`import ${JSON.stringify(script)};`], { type: "text/javascript" }));
  const worker = new Worker(relay || script, { type: "module", name: "chirpless" });
  const finished = new AbortController();
  try {
    return await new Promise((resolve, reject) => {
      signal?.addEventListener("abort", () => reject(signal.reason), { signal: finished.signal });
      worker.onerror = (event) => {
        event.preventDefault();
        reject(new Error(event.message ? `the worker stopped: ${event.message}` : `the worker did not load: ${script}`));
      };
      worker.onmessage = ({ data }) => {
        try {
          if (data.result) resolve(data.result);
          else if (data.failure) reject(Object.assign(new Error(data.failure.message), data.failure));
          else onProgress?.(data.progress);
        } catch (error) {
          reject(error);
        }
      };
      worker.postMessage(job);
    });
  } finally {
    finished.abort();
    worker.terminate();
    if (relay) URL.revokeObjectURL(relay);
  }
}
