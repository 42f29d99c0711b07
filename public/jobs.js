// Runs jobs in Web Workers. The pages and chirpless.js share it; it is not a public interface.

/** Controls running searches. One control may serve several, and keeps its settings for later ones. */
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

/**
 * The types of app/web/protocol, as far as JavaScript uses them.
 * @typedef {{ name: string, blob: Blob }} NamedBlob
 * @typedef {{ resume?: Uint8Array, checkpointPeriod?: number, snapshots: boolean }} SearchOptions
 * @typedef {{ search: SearchOptions } | { scene: object } | { demo: [object, SearchOptions] } | { cluster: object }
 *   | { followUp: object }} Job
 * @typedef {{ job: Job, command: { args: string[], files: NamedBlob[] } }} Request
 * @typedef {{ progress: any } | { fraction: number } | { snapshot: any } | { checkpoint: Uint8Array }} Message
 * @typedef {"input" | "device" | "load" | "cancelled" | "crash"} FailureKind
 */

/**
 * @param {FailureKind} kind
 * @param {string} message
 * @param {ErrorOptions} [options]
 */
function failure(kind, message, options) {
  return Object.assign(new Error(message, options), { kind });
}

/** Bundlers find only literal addresses. Each program is fetched when it is first needed. */
const PROGRAMS = {
  page: new URL("page_bg.wasm", import.meta.url),
  worker: new URL("worker_bg.wasm", import.meta.url),
  analysis: new URL("analysis_bg.wasm", import.meta.url),
  strain: new URL("strain_bg.wasm", import.meta.url),
};

/** The jobs of the program "analysis". */
const ANALYSIS = ["plan", "cluster", "followUp", "step", "conclude"];

/** The page's own program has these jobs too, so that a first visit needs no other. */
const DEMO = ["demo", "toplist", "csv"];

/** That program cannot read tables, dates or injections, so it takes only the device and flags that are numbers. */
const PLAIN_FLAG = /^--(device=\w+|\w+=[-+]?[\d.]+(e[-+]?\d+)?)$/;

/**
 * @param {{ job: any, command: { args: string[] } }} request
 * @param {boolean} isForDemo Whether the page's own program asks.
 */
function programOf({ job, command }, isForDemo) {
  const isOneOf = (/** @type {string[]} */ names) => names.some((name) => Object.hasOwn(Object(job), name));
  if (isForDemo && isOneOf(DEMO) && (!job.demo || command.args.every((arg) => PLAIN_FLAG.test(arg)))) return "page";
  if (job.step?.kind === "MakeSfts") return "strain";
  return isOneOf(ANALYSIS) ? "analysis" : "worker";
}

/** @type {Record<string, Promise<WebAssembly.Module>>} */
const compiled = {};

/**
 * Workers that share one module also share the code that the browser has optimised for the earlier ones.
 * @param {keyof typeof PROGRAMS} program
 */
function compile(program) {
  const address = PROGRAMS[program];
  compiled[program] ??= WebAssembly.compileStreaming(fetch(address)).catch((cause) => {
    delete compiled[program];
    throw failure("load", `the worker did not load: ${address} (${cause.message})`, { cause });
  });
  return compiled[program];
}

/**
 * A failure is reported by the first job that needs the program.
 * @param {keyof typeof PROGRAMS} program
 */
export function preload(program) {
  compile(program).catch(() => {});
}

/**
 * For a program that is running already.
 * @param {string} program
 * @param {WebAssembly.Module} module
 */
export function adopt(program, module) {
  compiled[program] = Promise.resolve(module);
}

/**
 * Runs a job, and gives its `Output`. Each job has its own worker: terminating it is the only way to stop the job and
 * free its memory.
 * @param {Request} request
 * @param {{ signal?: AbortSignal, control?: Control, onMessage?: (message: Message) => void, transfer?: Transferable[],
 *   isForDemo?: boolean, program?: keyof typeof PROGRAMS }} options
 * @returns {Promise<any>}
 */
export async function perform(request, { signal, control, onMessage, transfer = [], isForDemo = false, program = programOf(request, isForDemo) }) {
  signal?.throwIfAborted();

  const script = new URL("worker-start.js", import.meta.url);
  // A worker's script must be of the page's origin. A blob is, and may import from anywhere.
  const relay =
    script.origin !== self.origin &&
    URL.createObjectURL(new Blob([`import ${JSON.stringify(script)};`], { type: "text/javascript" }));
  const worker = new Worker(relay || script, { type: "module", name: "chirpless" });
  const finished = new AbortController();
  const whileRunning = { signal: finished.signal };
  const sendControl = (/** @type {Event | undefined} */ event) =>
    control && worker.postMessage({ paused: control.paused, load: control.load, checkpoint: event?.type === "checkpoint" });
  try {
    return await new Promise((resolve, reject) => {
      signal?.addEventListener("abort", () => reject(signal.reason), whileRunning);
      worker.onerror = (event) => {
        event.preventDefault();
        if (event.message) reject(failure("crash", `the worker stopped: ${event.message}`));
        else reject(failure("load", `the worker did not load: ${script}`));
      };
      worker.onmessage = ({ data, ports }) => {
        try {
          if ("result" in data) resolve(data.result);
          else if (data.delegated) performDelegated(data.delegated, program, ports, finished.signal);
          else if (data.failure) reject(Object.assign(new Error(data.failure.message), data.failure));
          else onMessage?.(data);
        } catch (error) {
          reject(error);
        }
      };
      const begin = (/** @type {WebAssembly.Module} */ module) => {
        worker.postMessage({ program, module, request }, transfer);
        sendControl(undefined);
        for (const type of ["change", "checkpoint"]) control?.addEventListener(type, sendControl, whileRunning);
      };
      compile(program).then(begin).catch(reject);
    });
  } finally {
    finished.abort();
    worker.terminate();
    if (relay) URL.revokeObjectURL(relay);
  }
}

/**
 * Has the caller of this worker run a job in another worker of the same program, and resolves when that has ended.
 * Firefox 150 often hangs when a worker starts a worker itself.
 * @param {Request} request
 * @param {MessagePort} port The one in the request.
 * @param {AbortSignal} signal
 */
export function delegate(request, port, signal) {
  const { port1: ours, port2: theirs } = new MessageChannel();
  postMessage({ delegated: request }, { transfer: [theirs, port] });
  signal.addEventListener("abort", () => ours.postMessage("abort"));
  return new Promise((resolve) => (ours.onmessage = resolve));
}

/**
 * @param {Request} request
 * @param {keyof typeof PROGRAMS} program
 * @param {readonly MessagePort[]} ports
 * @param {AbortSignal} finished Of the job that asks.
 */
function performDelegated(request, program, [asker, port], finished) {
  const unwanted = new AbortController();
  const abort = () => unwanted.abort();
  const report = () => asker.postMessage("ended");
  asker.onmessage = abort;
  finished.addEventListener("abort", abort);
  perform(request, { signal: unwanted.signal, transfer: [port], program }).then(report, report);
}
