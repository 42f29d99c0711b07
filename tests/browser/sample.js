// A small data set with one signal in it, made by the native program.

import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { native, scratchFolder } from "./harness.js";

export const SIGNAL = { frequency: 100.001, alpha: 1.2, delta: 0.4 };

/** Flags that turn the sample's search into one of many minutes. */
export const LONG_SEARCH = ["--df1dot=2e-15", "--gammaRefine=50"];

/** A folder with SFTs of two detectors, a segment list, a sky grid and `search.cfg`. */
export function sampleFolder() {
  const folder = scratchFolder();
  const [start, length, segments] = [1_240_000_000, 43_200, 4];
  const source = `Alpha=${SIGNAL.alpha};Delta=${SIGNAL.delta};Freq=${SIGNAL.frequency};refTime=${start}`;
  native(
    [
      "simulate",
      "--IFOs=H1,L1",
      "--sqrtSX=4e-24,5e-24",
      "--fmin=99.9",
      "--Band=0.2",
      "--Tsft=1800",
      `--startTime=${start}`,
      `--duration=${length * segments}`,
      `--injectionSources={${source};h0=2e-25;cosi=0.3;psi=0.2;phi0=1}`,
      "--randSeed=7",
      "--outSFTdir=.",
    ],
    folder,
  );
  const starts = Array.from({ length: segments }, (_, index) => start + index * length);
  writeFileSync(join(folder, "segments.txt"), starts.map((time) => `${time} ${time + length}\n`).join(""));
  writeFileSync(join(folder, "sky.txt"), `${SIGNAL.alpha} ${SIGNAL.delta}\n4 -1.1\n`);
  const flags = {
    DataFiles1: "*.sft",
    segmentList: "segments.txt",
    gridType1: 3,
    skyGridFile: "sky.txt",
    refTime: start,
    Freq: 100,
    FreqBand: 0.004,
    dFreq: 4e-6,
    f1dot: -2e-10,
    f1dotBand: 4e-10,
    df1dot: 2e-10,
    gammaRefine: 3,
    nCand1: 1000,
    fnameout: "out.txt",
  };
  const config = Object.entries(flags).map(([name, value]) => `${name} = ${value}\n`);
  writeFileSync(join(folder, "search.cfg"), config.join(""));
  return folder;
}
