// Searches on adapters that offer less than the newest Chromium's: fewer limits, lower ones, and no type.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { host, launch, loudestRow, native, openModule, resultRows } from "./harness.js";
import { sampleFolder } from "./sample.js";

/** WebGPU's default limits, without the names that came after Safari 26. */
const DEFAULT_LIMITS = {
  maxBindGroups: 4,
  maxBindingsPerBindGroup: 1000,
  maxBufferSize: 268_435_456,
  maxComputeInvocationsPerWorkgroup: 256,
  maxComputeWorkgroupSizeX: 256,
  maxComputeWorkgroupSizeY: 256,
  maxComputeWorkgroupSizeZ: 64,
  maxComputeWorkgroupStorageSize: 16_384,
  maxComputeWorkgroupsPerDimension: 65_535,
  maxDynamicStorageBuffersPerPipelineLayout: 4,
  maxDynamicUniformBuffersPerPipelineLayout: 8,
  maxStorageBufferBindingSize: 134_217_728,
  maxStorageBuffersPerShaderStage: 8,
  maxUniformBufferBindingSize: 65_536,
  maxUniformBuffersPerShaderStage: 12,
  minStorageBufferOffsetAlignment: 256,
  minUniformBufferOffsetAlignment: 256,
};

// The browser holds the device to the limits that were asked for. The workers report each buffer, and each kernel that is compiled alone.
const prelude = `{
  const limits = ${JSON.stringify(DEFAULT_LIMITS)};
  const pose = (type, name, value) => Object.defineProperty(type.prototype, name, { get: () => value });
  pose(GPUAdapter, "limits", limits);
  pose(GPUAdapter, "features", new Set());
  pose(GPUAdapterInfo, "isFallbackAdapter", false);
  const [{ requestDevice }, { createBuffer, createComputePipeline }] = [GPUAdapter.prototype, GPUDevice.prototype];
  GPUAdapter.prototype.requestDevice = async function (descriptor) {
    for (const [name, value] of Object.entries(descriptor.requiredLimits)) {
      if (!(value <= limits[name])) throw new DOMException(name + " is not supported", "OperationError");
    }
    return requestDevice.call(this, descriptor);
  };
  const channel = new BroadcastChannel("buffers");
  GPUDevice.prototype.createBuffer = function (descriptor) {
    channel.postMessage([descriptor.usage, descriptor.size]);
    return createBuffer.call(this, descriptor);
  };
  GPUDevice.prototype.createComputePipeline = function (descriptor) {
    channel.postMessage(descriptor.label);
    return createComputePipeline.call(this, descriptor);
  };
}`;
const [MAP_WRITE, STORAGE] = [2, 128];

const site = await host({ prelude });
const browser = await launch({ webgpu: true });
after(() => browser.close());

/**
 * Searches on the GPU, and gives the result file, each buffer's usage and size, and the kernels that were compiled alone.
 * @param {import("playwright-core").Page} page
 * @param {string[]} args
 * @param {{ abort?: boolean }} [options] Whether to stop at the first batch.
 */
function search(page, args, { abort = false } = {}) {
  return page.evaluate(
    async ({ args, abort }) => {
      /** @type {[number, number][]} */
      const buffers = [];
      /** @type {string[]} */
      const alone = [];
      const [channel, stop] = [new BroadcastChannel("buffers"), new AbortController()];
      channel.onmessage = ({ data }) => (Array.isArray(data) ? buffers.push([data[0], data[1]]) : alone.push(data));
      const onProgress = (/** @type {{ done: number }} */ { done }) => void (abort && done > 0 && stop.abort());
      const result = await chirpless
        .search({ args: ["@search.cfg", "--device=gpu", "--tuning=off", ...args], files: inputs, onProgress, signal: stop.signal })
        .catch((error) => (stop.signal.aborted ? undefined : Promise.reject(error)));
      channel.close();
      return { text: result?.files["out.txt"] ?? "", warnings: result?.warnings, buffers, alone };
    },
    { args, abort },
  );
}

test("an adapter with only the default limits, and not all their names, runs every kernel", async (t) => {
  const folder = sampleFolder();
  const args = ["--FstatMethod=ResampBest", "--FstatMethodRecalc=DemodBest", "--recalcToplistStats", "--computeBSGL", "--Fstar0sc=20"];
  const { text, warnings, alone } = await search(await openModule(t, browser, site, folder), args);
  native(["@search.cfg", "--device=cpu", ...args], folder);
  const [found, expected] = [text, readFileSync(join(folder, "out.txt"), "utf8")].map(loudestRow);
  assert.deepEqual([warnings, found.freq], [[], expected.freq]);
  // The search's own kernels are compiled together.
  assert.deepEqual(alone.filter((name) => !["copy", "receipt"].includes(name)), []);
  for (const column of ["<2F>", "<2Fr>", "<2F_H1>"]) assert.ok(Math.abs(found[column] / expected[column] - 1) < 1e-3, column);
});

test("a slow GPU of unknown type is given a fraction of a large card's memory", async (t) => {
  const page = await openModule(t, browser, site, sampleFolder());
  // A large card would hold 384 MiB of rows.
  const args = ["--FstatMethod=ResampBest", "--FreqBand=0.05", "--df1dot=1e-13", "--computeBSGL"];
  const { buffers } = await search(page, args, { abort: true });
  const largest = Math.max(...buffers.filter(([usage]) => usage & STORAGE).map(([, size]) => size));
  assert.ok(largest > 32 << 20 && largest < 110 << 20, `${largest}`);
});

test("data that do not fit the GPU stay on the host, and give the same rows", async (t) => {
  const folder = sampleFolder();
  const data = "--IFOs=H1,L1 --sqrtSX=1,1 --fmin=99.8 --Band=1 --Tsft=1800 --startTime=1240000000 --duration=1728000";
  native(["simulate", ...data.split(" "), "--randSeed=1", "--outSFTdir=long"], folder);
  const starts = Array.from({ length: 20 }, (_, index) => 1_240_000_000 + index * 86_400);
  const page = await openModule(t, browser, site, folder);
  await page.evaluate((text) => void (inputs["segments.txt"] = new File([text], "")), starts.map((time) => `${time} ${time + 86_400}\n`).join(""));
  const args = ["--DataFiles1=long/*.sft", "--FstatMethod=DemodBest", "--FreqBand=0.6", "--dFreq=0.01", "--f1dotBand=0", "--skyPointIndex=0"];
  const [roomy, tight] = [await search(page, args), await search(page, [...args, "--gpuMemory=96M"])];
  assert.deepEqual([roomy, tight].map(({ buffers }) => buffers.some(([usage]) => usage & MAP_WRITE)), [false, true]);
  assert.deepEqual(resultRows(tight.text), resultRows(roomy.text));
});
