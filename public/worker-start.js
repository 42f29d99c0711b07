// The worker's script: it starts the WebAssembly, and passes it the one job that jobs.js sends.

// Only an error that is thrown reaches the worker's caller; a rejected promise would leave it waiting.
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  throw event.reason;
});

// wgpu asks for every limit that it knows of, and a browser refuses the device for one name that it does not know.
if ("GPUAdapter" in globalThis) {
  const { prototype } = Reflect.get(globalThis, "GPUAdapter");
  const { requestDevice } = prototype;
  prototype.requestDevice = function (/** @type {GPUDeviceDescriptor} */ descriptor = {}) {
    const listed = Object.entries(descriptor.requiredLimits ?? {}).filter(([name]) => name in this.limits);
    return requestDevice.call(this, { ...descriptor, requiredLimits: Object.fromEntries(listed) });
  };
}

// A browser compiles one pipeline at a time unless it is asked asynchronously, and wgpu cannot ask so. It gets a stand-in
// for each pipeline. Its next read of a buffer waits for them all, and one that is needed sooner is compiled at once.
if ("GPUDevice" in globalThis) {
  const [device, pass, buffer] = ["GPUDevice", "GPUComputePassEncoder", "GPUBuffer"].map((name) => Reflect.get(globalThis, name).prototype);
  const [{ createComputePipeline }, { setPipeline }, { mapAsync }] = [device, pass, buffer];
  /** @typedef {{ compiled?: GPUComputePipeline, compile: () => GPUComputePipeline }} StandIn */
  let compiling = Promise.resolve();
  device.createComputePipeline = function (/** @type {GPUComputePipelineDescriptor} */ descriptor) {
    /** @type {StandIn} */
    const standIn = { compile: () => createComputePipeline.call(this, descriptor) };
    // After a failure, the second try reports the error to the device.
    const own = this.createComputePipelineAsync(descriptor).then((/** @type {GPUComputePipeline} */ it) => (standIn.compiled = it), () => {});
    compiling = compiling.then(() => own);
    return standIn;
  };
  pass.setPipeline = function (/** @type {StandIn} */ standIn) {
    setPipeline.call(this, (standIn.compiled ??= standIn.compile()));
  };
  buffer.mapAsync = function (/** @type {unknown[]} */ ...range) {
    return mapAsync.apply(this, range).then(() => compiling);
  };
}

/** Bundlers find only literal addresses. */
const GLUE = {
  page: () => import("./page.js"),
  worker: () => import("./worker.js"),
  analysis: () => import("./analysis.js"),
  strain: () => import("./strain.js"),
};

/**
 * @param {keyof typeof GLUE} program
 * @param {WebAssembly.Module} module
 */
async function load(program, module) {
  const glue = await GLUE[program]().catch((cause) => {
    postMessage({ failure: { kind: "load", message: `the worker did not load: ${program}.js (${cause.message})` } });
    return /** @type {Promise<never>} */ (new Promise(() => {}));
  });
  await glue.default({ module_or_path: module });
  return glue;
}

/** @type {ReturnType<typeof load>} */
let loaded;

addEventListener("message", async ({ data }) => {
  if (data.module) loaded = load(data.program, data.module);
  const glue = await loaded;
  if (data.request) await glue.run(data.request);
  else /** @type {Partial<typeof import("./worker.js")>} */ (glue).control?.(data.paused, data.load, data.checkpoint);
});
