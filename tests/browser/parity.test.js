// Both engines in the browser agree with the native program and with LALSuite. `chirpless compare` judges.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { execute, filesIn, host, launch, native, needsShared, openModule, root, scratchFolder } from "./harness.js";
import { sampleFolder } from "./sample.js";

const site = await host();
const sample = sampleFolder();
const browser = await launch({ webgpu: true });
after(() => browser.close());

/** Has tests/parity draw random searches, and gives their folders: inputs, `args.txt` and LALSuite's results. */
function lalsuiteCases() {
  const folder = scratchFolder();
  const usual = { CHIRPLESS_PARITY_SEED: "5", CHIRPLESS_PARITY_CASES: "6" };
  const env = { ...usual, ...process.env, CHIRPLESS_PARITY_KEEP: folder, CHIRPLESS_PARITY_DEVICES: "cpu" };
  execute("cargo", ["test", "--locked", "--test", "parity", "random_searches_agree_with_lalsuite"], root, env);
  return readdirSync(folder).map((name) => ({ name, folder: join(folder, name) }));
}

/**
 * Searches in the browser on both engines, and holds each toplist against the reference's.
 * @param {import("node:test").TestContext} t
 * @param {string} folder The inputs.
 * @param {string[]} args
 * @param {{ folder: string, stem: string }} reference Its files' names begin with `stem`.
 */
async function assertAgreement(t, folder, args, reference) {
  const page = await openModule(t, browser, site, folder);
  const tolerance = args.some((arg) => arg.startsWith("--injectionSources")) ? ["--maxRms=1.5"] : [];
  const names = filesIn(reference.folder).filter((name) => name.startsWith(reference.stem));
  assert.ok(names.includes(reference.stem));
  const output = join(scratchFolder(), "browser");
  for (const [device, kind] of [["gpu", "software-gpu"], ["cpu", "cpu"]]) {
    const flags = [...args, `--device=${device}`, `--fnameout=${reference.stem}`];
    const result = await page.evaluate((args) => chirpless.search({ args, files: inputs }), flags);
    assert.equal(result.device.kind, kind);
    assert.deepEqual(Object.keys(result.files).sort(), names.sort());
    for (const name of names.filter((name) => !name.startsWith(`${reference.stem}_`))) {
      writeFileSync(output, result.files[name]);
      const verdict = native(["compare", ...tolerance, name, output], reference.folder);
      const figures = verdict.split("\n").filter((line) => /in common|<2F> /.test(line));
      t.diagnostic(`${device}, ${name}: ${figures.join("; ").replace(/ +/g, " ")}`);
    }
  }
}

for (const method of ["DemodBest", "ResampBest"]) {
  test(`${method} agrees with the native program`, async (t) => {
    const lineRobust = ["--computeBSGL", "--getMaxFperSeg", "--Fstar0sc=15", "--SortToplist=7"];
    const recalculation = ["--recalcToplistStats", "--loudestSegOutput"];
    const args = ["@search.cfg", `--FstatMethod=${method}`, ...lineRobust, ...recalculation];
    const folder = scratchFolder();
    native([...args, "--device=cpu", `--fnameout=${join(folder, "native")}`], sample);
    await assertAgreement(t, sample, args, { folder, stem: "native" });
  });
}

test("random searches agree with LALSuite", needsShared, async (t) => {
  const cases = lalsuiteCases();
  if (cases.length === 0) return t.skip("LALSuite is not there");
  const methods = new Set();
  for (const { name, folder } of cases) {
    const args = readFileSync(join(folder, "args.txt"), "utf8").trimEnd().split("\n");
    const method = args.some((arg) => arg.startsWith("--FstatMethod=Resamp")) ? "resampling" : "demodulation";
    methods.add(method);
    await t.test(`${name}, by ${method}`, (t) => assertAgreement(t, folder, args, { folder, stem: "lalsuite" }));
  }
  const isUsual = !process.env.CHIRPLESS_PARITY_SEED && !process.env.CHIRPLESS_PARITY_CASES;
  if (isUsual) assert.equal(methods.size, 2, "the usual cases cover both methods");
});
