// The promises of chirpless.js.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { host, launch, loudestRow, native, openModule, resultRows } from "./harness.js";
import { LONG_SEARCH, sampleFolder, SIGNAL } from "./sample.js";

const site = await host();
const sample = sampleFolder();
const browser = await launch({ webgpu: true });
after(() => browser.close());

test("a search gives files, candidates and progress, with or without the word search", async (t) => {
  const page = await openModule(t, browser, site, sample);
  const { result, implied, reports } = await page.evaluate(async () => {
    /** @type {import("../../public/chirpless.js").Progress[]} */
    const reports = [];
    const args = ["@search.cfg", "--recalcToplistStats"];
    const onProgress = (/** @type {typeof reports[0]} */ progress) => reports.push(progress);
    const result = await chirpless.search({ args: ["search", ...args], files: inputs, onProgress });
    return { result, reports, implied: await chirpless.search({ args, files: inputs }) };
  });

  assert.deepEqual(Object.keys(result.files), ["out.txt"]);
  assert.equal(resultRows(result.files["out.txt"]).length, 1000);
  assert.deepEqual(implied.files, result.files);
  assert.equal(result.device.kind, "cpu", "auto passes over a software adapter");

  const [best] = result.candidates;
  const row = loudestRow(result.files["out.txt"]);
  assert.equal(result.candidates.length, 100);
  assert.deepEqual([result.statistic, best.alpha, best.delta], ["2F", SIGNAL.alpha, SIGNAL.delta]);
  assert.ok(Math.abs(best.frequency - SIGNAL.frequency) < 2e-5, `found ${best.frequency} Hz`);
  assert.equal(best.twoF.toFixed(6), row["<2F>"].toFixed(6));
  assert.equal(best.recalculatedTwoF?.toFixed(6), row["<2Fr>"].toFixed(6));

  const done = reports.map((progress) => progress.done);
  assert.deepEqual(done, done.toSorted((a, b) => a - b));
  assert.deepEqual([done[0], done.at(-1)], [0, result.templates]);
  assert.deepEqual([reports[0].stage, reports.at(-1)?.stage], ["searching", "recalculating"]);
});

test("a Map of Uint8Arrays in folders works like blobs, and the arrays stay intact", async (t) => {
  const page = await openModule(t, browser, site, sample);
  const { fromBytes, fromBlobs, intact } = await page.evaluate(async () => {
    const files = new Map();
    for (const [name, blob] of Object.entries(inputs)) {
      // A view into a larger buffer.
      const padded = new Uint8Array(await new Blob(["padding", blob, "!"]).arrayBuffer());
      files.set(name.endsWith(".sft") ? `./sfts/${name}` : name, padded.subarray(7, -1));
    }
    const contents = () => [...files.values()].join();
    const before = contents();
    const fromBytes = await chirpless.search({ args: ["@search.cfg", "--DataFiles1=sfts/*.sft"], files });
    const fromBlobs = await chirpless.search({ args: ["@search.cfg"], files: inputs });
    return { fromBytes, fromBlobs, intact: contents() === before };
  });
  assert.deepEqual(resultRows(fromBytes.files["out.txt"]), resultRows(fromBlobs.files["out.txt"]));
  assert.ok(intact);
});

test("warnings and the dump of coarse rows come with the result", async (t) => {
  const page = await openModule(t, browser, site, sample);
  const result = await page.evaluate(() => {
    const files = { ...inputs, "odd.cfg": new Blob([inputs["search.cfg"], "colour = blue\n"]) };
    return chirpless.search({ args: ["@odd.cfg", "--printFstat1"], files });
  });
  assert.match(result.warnings.join("\n"), /colour/);
  assert.equal(result.files["out.txt_fstatVec1.dat"].match(/from stack 4 /g)?.length, 2 * 3);
});

test("bad input rejects with a message that names the cause", async (t) => {
  const page = await openModule(t, browser, site, sample);
  const messages = await page.evaluate(async () => {
    const refusal = (/** @type {any} */ options) => chirpless.search(options).then(() => "accepted", String);
    const sft = Object.keys(inputs).filter((name) => name.endsWith(".sft"))[0];
    const withSft = (/** @type {Blob} */ blob) => ({
      args: ["@search.cfg", "--DataFiles1=bad.sft"],
      files: { ...inputs, "bad.sft": blob },
    });
    return {
      missing: await refusal({ args: ["@search.cfg", "--segmentList=gone.txt"], files: inputs }),
      flag: await refusal({ args: ["@search.cfg", "--nCand1=many"], files: inputs }),
      help: await refusal({ args: ["--help"] }),
      band: await refusal({ args: ["@search.cfg", "--Freq=200"], files: inputs }),
      cut: await refusal(withSft(inputs[sft].slice(0, -100))),
      corrupt: await refusal(withSft(new Blob([inputs[sft].slice(0, -4), "oops"]))),
      args: await refusal({ args: "@search.cfg", files: inputs }),
      text: await refusal({ args: ["@search.cfg"], files: { "search.cfg": "Freq = 100" } }),
    };
  });
  assert.match(messages.missing, /^Error: .*gone\.txt.*no file of this name/);
  assert.match(messages.flag, /^Error: .*nCand1/);
  assert.match(messages.help, /^Error: --help starts no search[^]*--DataFiles1/);
  assert.match(messages.band, /^Error: .*199\.9.*200\.0/);
  assert.match(messages.cut, /^Error: .*bad\.sft/);
  assert.match(messages.corrupt, /^Error: .*bad\.sft.*checksum/);
  assert.match(messages.args, /^TypeError: args must be an array/);
  assert.match(messages.text, /^TypeError: the file "search.cfg" must be a Blob/);
});

test("an error says its kind, and the flags and the file that it concerns", async (t) => {
  const page = await openModule(t, browser, site, sample);
  const [flag, file, option] = await page.evaluate(() => {
    const facts = (/** @type {any} */ { kind, flags, file, warnings }) => ({ kind, flags, file, warnings });
    const search = (/** @type {string} */ flag) => chirpless.search({ args: ["@search.cfg", flag], files: inputs }).then(() => undefined, facts);
    const demo = chirpless.demo({ strength: /** @type {any} */ ("2") }).catch(String);
    return Promise.all([search("--nCand1=many"), search("--segmentList=gone.txt"), demo]);
  });
  assert.deepEqual(flag, { kind: "input", flags: ["nCand1"], file: undefined, warnings: [] });
  assert.deepEqual([file?.kind, file?.file], ["input", "gone.txt"]);
  assert.equal(option, "TypeError: strength must be a number");
});

for (const device of ["cpu", "gpu"]) {
  test(`an abort on the ${device} rejects with the signal's reason and ends the worker`, async (t) => {
    const page = await openModule(t, browser, site, sample);
    const ended = page.waitForEvent("worker").then((worker) => worker.waitForEvent("close"));
    const reason = await page.evaluate(
      (args) => {
        const controller = new AbortController();
        const onProgress = (/** @type {{ done: number }} */ { done }) => done > 0 && controller.abort("enough");
        return chirpless.search({ args, files: inputs, onProgress, signal: controller.signal }).catch((why) => why);
      },
      ["@search.cfg", ...LONG_SEARCH, `--device=${device}`],
    );
    assert.equal(reason, "enough");
    await ended;
  });
}

test("several workers give the files of one", async (t) => {
  const page = await openModule(t, browser, site, sample);
  const [one, three] = await page.evaluate(async () => {
    const args = ["@search.cfg", "--recalcToplistStats", "--loudestTwoFPerSeg"];
    const run = (/** @type {number} */ n) => chirpless.search({ args: [...args, `--threads=${n}`], files: inputs });
    return [await run(1), await run(3)];
  });
  assert.deepEqual([one.device.name, three.device.name], ["1 thread", "3 workers"]);
  assert.deepEqual(resultRows(three.files["out.txt"]), resultRows(one.files["out.txt"]));
  assert.equal(three.files["out.txt_loudestTwoFPerSeg"], one.files["out.txt_loudestTwoFPerSeg"]);
});

/** Its wide/ holds enough data for several workers. */
function folderWithWideSfts() {
  const folder = sampleFolder();
  const data = "--IFOs=H1,L1 --sqrtSX=1,1 --fmin=96 --Band=8 --Tsft=1800 --startTime=1240000000 --duration=259200";
  native(["simulate", ...data.split(" "), "--randSeed=1", "--outSFTdir=wide"], folder);
  return folder;
}

test("several workers share the reading of large files, and give the same rows", async (t) => {
  const folder = folderWithWideSfts();
  const prelude = `{
    const [channel, worker, read] = [new BroadcastChannel("reads"), Math.random(), FileReaderSync.prototype.readAsArrayBuffer];
    FileReaderSync.prototype.readAsArrayBuffer = function (blob) {
      channel.postMessage([worker, blob.size]);
      return read.call(this, blob);
    };
  }`;
  const page = await openModule(t, browser, await host({ prelude }), folder);
  const [one, four] = await page.evaluate(async () => {
    const run = async (/** @type {number} */ threads) => {
      const [channel, bytes] = [new BroadcastChannel("reads"), new Map()];
      channel.onmessage = ({ data: [worker, size] }) => bytes.set(worker, (bytes.get(worker) ?? 0) + size);
      const grid = ["--tStack=86400", "--nStacksMax=3", "--skyRegion=(1,0.5)", "--Freq=100", "--FreqBand=1e-4", "--dFreq=1e-5"];
      const args = ["--DataFiles1=wide/*.sft", ...grid, "--fnameout=out", "--device=gpu", `--threads=${threads}`];
      const { files } = await chirpless.search({ args, files: inputs });
      channel.close();
      return { text: files.out, bytes: [...bytes.values()] };
    };
    return [await run(1), await run(4)];
  });
  assert.deepEqual(resultRows(four.text), resultRows(one.text));
  assert.deepEqual([one.bytes.length, four.bytes.length], [1, 3], "each reader needs 8 MiB");
  assert.ok(Math.max(...four.bytes) < 0.6 * one.bytes[0], `${four.bytes} of ${one.bytes}`);
});

test("several workers make a GPU's time series, and give the same rows", async (t) => {
  const folder = folderWithWideSfts();
  const prelude = `addEventListener("message", ({ data }) => {
    const port = data.request?.job.synthesiser;
    if (!port) return;
    const [channel, post] = [new BroadcastChannel("series"), port.postMessage.bind(port)];
    port.postMessage = (bytes, transfer) => {
      channel.postMessage(bytes.length);
      post(bytes, transfer);
    };
  });`;
  const page = await openModule(t, browser, await host({ prelude }), folder);
  const [one, four] = await page.evaluate(async () => {
    const run = async (/** @type {number} */ threads) => {
      const channel = new BroadcastChannel("series");
      let series = 0;
      channel.onmessage = () => series++;
      const grid = ["--tStack=86400", "--nStacksMax=3", "--skyRegion=(1,0.5)", "--Freq=98", "--FreqBand=4", "--dFreq=1e-5"];
      const args = ["--DataFiles1=wide/*.sft", ...grid, "--FstatMethod=ResampBest", "--fnameout=out", "--device=gpu"];
      const { files } = await chirpless.search({ args: [...args, `--threads=${threads}`], files: inputs });
      channel.close();
      return { text: files.out, series };
    };
    return [await run(1), await run(4)];
  });
  assert.deepEqual(resultRows(four.text), resultRows(one.text));
  assert.deepEqual([one.series, four.series], [0, 6], "one for each detector and segment");
});

test("a paused search stands still, and its checkpoint resumes to the same rows", async (t) => {
  const page = await openModule(t, browser, site, sample);
  const { whole, resumed, damaged, paused, firstDone, snapshots } = await page.evaluate(async () => {
    const job = { args: ["@search.cfg", "--df1dot=1e-12", "--gammaRefine=20", "--threads=1"], files: inputs };
    const [control, abort] = [new chirpless.Control(), new AbortController()];
    let [done, snapshots] = [0, 0];
    /** @type {number[]} */
    const paused = [];
    /** @type {Uint8Array} */
    let resume = new Uint8Array();
    await chirpless
      .search({
        ...job,
        control,
        signal: abort.signal,
        onProgress(progress) {
          done = progress.done;
          if (done > 0 && !control.paused) {
            control.pause();
            control.checkpoint();
          }
        },
        onCheckpoint(checkpoint) {
          resume = checkpoint;
          if (paused.push(done) === 3) abort.abort();
          else setTimeout(() => control.checkpoint(), 300);
        },
      })
      .catch(String);
    let firstDone = -1;
    const resumed = await chirpless.search({ ...job, resume, onProgress: ({ done }) => firstDone < 0 && (firstDone = done) });
    const damaged = await chirpless.search({ ...job, resume: resume.subarray(0, -9) });
    const whole = await chirpless.search({ ...job, onSnapshot: ({ best }) => best.length > 0 && snapshots++ });
    return { whole, resumed, damaged, paused, firstDone, snapshots };
  });
  assert.equal(paused[1], paused[2]);
  assert.ok(firstDone >= paused[2] && paused[2] > 0 && firstDone < whole.templates, `resumed at ${firstDone}`);
  assert.deepEqual(resumed.files, whole.files);
  assert.deepEqual(damaged.files, whole.files);
  assert.match(damaged.warnings.join(), /checkpoint was not used/);
  assert.ok(snapshots > 0);
});

test("a scene is a search with a known answer", async (t) => {
  const page = await openModule(t, browser, site);
  const { scene, result, demo } = await page.evaluate(async () => {
    const { args, files, ...scene } = await chirpless.scene({ preset: "directed", seed: 5 });
    const demo = await chirpless.demo({ preset: "directed", seed: 5 });
    return { scene, demo, result: await chirpless.search({ args, files }) };
  });
  assert.equal(result.templates, scene.templates);
  assert.deepEqual([demo.found, demo.injection, demo.candidates], [true, scene.injection, result.candidates]);
});

test("a signal that is already aborted, or a callback that throws, rejects", async (t) => {
  const page = await openModule(t, browser, site, sample);
  const reasons = await page.evaluate(async () => {
    const job = { args: ["@search.cfg"], files: inputs };
    const onProgress = () => {
      throw new RangeError("mine");
    };
    return [
      await chirpless.search({ ...job, signal: AbortSignal.abort("early") }).catch(String),
      await chirpless.search({ ...job, onProgress }).catch(String),
    ];
  });
  assert.deepEqual(reasons, ["early", "RangeError: mine"]);
});

test("the module works from another origin", async (t) => {
  const other = await host({ headers: { "access-control-allow-origin": "*" } });
  const page = await openModule(t, browser, { blank: site.blank, module: other.module }, sample);
  const result = await page.evaluate(() => chirpless.search({ args: ["@search.cfg", "--device=gpu"], files: inputs }));
  assert.equal(result.device.kind, "software-gpu");
  assert.equal(result.candidates[0].alpha, SIGNAL.alpha);
});

for (const without of ["worker.js", "worker_bg.wasm"]) {
  test(`a host that lacks ${without} gives an error, not a wait`, async (t) => {
    const page = await openModule(t, browser, await host({ without }));
    const outcome = await page.evaluate(() => chirpless.demo().then(() => "ran", (error) => `${error.kind} ${error}`));
    assert.match(outcome, /^load Error: the worker did not load/);
  });
}
