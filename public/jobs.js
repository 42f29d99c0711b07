// Hands jobs to Web Workers. The page and chirpless.js share it; it is not a promised interface.

/** Steers running searches. One control may serve several, and holds its settings for later ones. */
export class Control extends EventTarget {
  #paused = false;
  #load = 100;

  get paused() {
    return this.#paused;
  }

  /** The share of the device's time that is used, in percent. */
  get load() {
    return this.#load;
  }

  /** Leaves the device idle once its running batches are done. */
  pause() {
    this.#paused = true;
    this.dispatchEvent(new Event("change"));
  }

  resume() {
    this.#paused = false;
    this.dispatchEvent(new Event("change"));
  }

  /** @param {number} percent From 1 to 100. */
  setLoad(percent) {
    if (!(percent >= 1 && percent <= 100)) throw new RangeError("the load is a percentage from 1 to 100");
    this.#load = Math.round(percent);
    this.dispatchEvent(new Event("change"));
  }

  /** Asks for a call of `onCheckpoint` soon. */
  checkpoint() {
    this.dispatchEvent(new Event("checkpoint"));
  }
}

/** @typedef {Blob | Uint8Array} FileContent */
/** @typedef {Record<string, FileContent> | Map<string, FileContent>} Files */

/** @type {Promise<WebAssembly.Module> | undefined} */
let compiled;

/** Workers that share one module also share the code that the browser has optimised for the earlier ones. */
function compile() {
  const address = new URL("worker_bg.wasm", import.meta.url);
  compiled ??= WebAssembly.compileStreaming(fetch(address)).catch((cause) => {
    compiled = undefined;
    throw new Error(`the worker did not load: ${address} (${cause.message})`, { cause });
  });
  return compiled;
}

/**
 * For a worker that starts further ones.
 * @param {WebAssembly.Module} module
 */
export function adopt(module) {
  compiled = Promise.resolve(module);
}

/**
 * A blob goes to the worker without another copy, and leaves the caller's bytes as they are.
 * @param {Files} files
 */
function namedBlobs(files) {
  return (files instanceof Map ? [...files] : Object.entries(files)).map(([name, content]) => {
    if (content instanceof Blob) return { name, blob: content };
    if (ArrayBuffer.isView(content)) return { name, blob: new Blob([/** @type {Uint8Array<ArrayBuffer>} */ (content)]) };
    throw new TypeError(`the file "${name}" must be a Blob or a Uint8Array; for text, pass new Blob([text])`);
  });
}

/**
 * Each job has a worker to itself: ending the worker is the one way to stop it and to free its memory.
 * @param {string} job A name that app/web/worker/jobs.rs knows.
 * @param {{ files?: Files, signal?: AbortSignal, control?: Control, [option: string]: unknown }} options
 *   Functions among them hear the worker's news; the rest are sent to it.
 * @returns {Promise<any>}
 */
export async function perform(job, { files = {}, signal, control, ...rest }) {
  const given = Object.entries(rest).filter(([, value]) => value !== undefined && value !== null);
  const listeners = new Map(given.filter(([, value]) => typeof value === "function"));
  const options = Object.fromEntries(given.filter(([name]) => !listeners.has(name)));
  const request = { job, options, files: namedBlobs(files), listeners: [...listeners.keys()] };
  signal?.throwIfAborted();

  const script = new URL("worker-start.js", import.meta.url);
  // A worker's script must be of the page's origin. A blob is, and may import from anywhere.
  const relay =
    script.origin !== self.origin &&
    URL.createObjectURL(new Blob([`import ${JSON.stringify(script)};`], { type: "text/javascript" }));
  const worker = new Worker(relay || script, { type: "module", name: "chirpless" });
  const finished = new AbortController();
  const whileRunning = { signal: finished.signal };
  const steer = (/** @type {Event | undefined} */ event) =>
    control && worker.postMessage({ paused: control.paused, load: control.load, checkpoint: event?.type === "checkpoint" });
  try {
    return await new Promise((resolve, reject) => {
      signal?.addEventListener("abort", () => reject(signal.reason), whileRunning);
      worker.onerror = (event) => {
        event.preventDefault();
        reject(new Error(event.message ? `the worker stopped: ${event.message}` : `the worker did not load: ${script}`));
      };
      worker.onmessage = ({ data }) => {
        try {
          if ("result" in data) resolve(data.result);
          else if (data.failure) reject(Object.assign(new Error(data.failure.message), data.failure));
          else /** @type {Function | undefined} */ (listeners.get(data.listener))?.(data.news);
        } catch (error) {
          reject(error);
        }
      };
      const begin = (/** @type {WebAssembly.Module} */ module) => {
        worker.postMessage({ module, request }, Object.values(options).filter((value) => value instanceof MessagePort));
        steer(undefined);
        for (const type of ["change", "checkpoint"]) control?.addEventListener(type, steer, whileRunning);
      };
      compile().then(begin).catch(reject);
    });
  } finally {
    finished.abort();
    worker.terminate();
    if (relay) URL.revokeObjectURL(relay);
  }
}
