//! The flags of a search.

use super::options::Flag;
use super::options::Kind::{Angle, Bool, Integer, List, Real, Text, Time};

/// HierarchSearchGCT's flags in its order, which decides what an abbreviation means, then ours.
#[rustfmt::skip]
pub const SEARCH_FLAGS: &[Flag] = &[
    Flag::new("log", Bool, "Write the given flags to <fnameout>.log"),
    Flag::new("semiCohToplist", Bool, "False leaves the toplists empty [true]"),
    Flag::new("DataFiles1", Text, "SFT files: names, quoted wildcards or list:FILE, separated by ';' (required)"),
    Flag::new("skyRegion", Text, "One point '(alpha,delta)', a polygon '(a,d),(a,d),(a,d),...' or allsky [allsky]"),
    Flag::new("numSkyPartitions", Integer, "Cut the sky grid into this many runs of points [0: no cut]"),
    Flag::new("partitionIndex", Integer, "The run to search, from 0 [0]"),
    Flag::new("skyGridFile", Text, "File of 'alpha delta' rows in radians, or '{1.2 0.4; 2 -0.3}'; needs --gridType1=3"),
    Flag::new("dAlpha", Angle, "Step in right ascension of grid types 0 and 1, in radians or such as 0.5deg [0.001]"),
    Flag::new("dDelta", Angle, "Step in declination of grid types 0 and 1, in radians or such as 0.5deg [0.001]"),
    Flag::new("Freq", Real, "Lowest frequency at the reference time, in Hz [100]").short('f'),
    Flag::new("dFreq", Real, "Frequency step in Hz; needed with --FreqBand"),
    Flag::new("FreqBand", Real, "Width of the frequency band in Hz [0: one frequency]").short('b'),
    Flag::new("f1dot", Real, "Lowest first spin-down in Hz/s [0]"),
    Flag::new("df1dot", Real, "Its coarse step; needed with --f1dotBand"),
    Flag::new("f1dotBand", Real, "Its width [0]"),
    Flag::new("f2dot", Real, "Lowest second spin-down in Hz/s^2 [0]"),
    Flag::new("df2dot", Real, "Its coarse step; needed with --f2dotBand"),
    Flag::new("f2dotBand", Real, "Its width [0]"),
    Flag::new("f3dot", Real, "Lowest third spin-down in Hz/s^3; adds a column [0]"),
    Flag::new("df3dot", Real, "Its step; needed with --f3dotBand"),
    Flag::new("f3dotBand", Real, "Its width; needs --gammaRefine=1 [0]"),
    Flag::new("peakThrF", Real, "A segment adds to the number count if its F (not 2F) is above this [2.6]"),
    Flag::new("mismatch1", Real, "Largest loss of a segment's signal power between the points of the metric sky grid, and again between orbits [0.3]").short('m'),
    Flag::new("gridType1", Integer, "Sky grid: 0 flat, 1 isotropic, 2 metric, 3 or 4 file [2]"),
    Flag::new("metricType1", Integer, "1, 2 or 3: all take the metric from the ephemeris [1]"),
    Flag::new("gammaRefine", Integer, "Fine points per coarse step in f1dot [from the segments' times]").short('g'),
    Flag::new("gamma2Refine", Integer, "The same in f2dot; if negative, as in f1dot [from the segments' times]").short('G'),
    Flag::new("fnameout", Text, "Name of the result file [HS_GCT.out]").short('o'),
    Flag::new("fnameChkPoint", Text, "Checkpoint file: the search resumes from it, and deletes it when done"),
    Flag::new("nCand1", Integer, "Candidates in each toplist [10]").short('n'),
    Flag::new("printCand1", Bool, "No effect, as in LALSuite: the toplists are always written"),
    Flag::new("refTime", Time, "GPS or UTC time at which frequencies and spin-downs hold [the middle of the data]"),
    Flag::new("ephemEarth", Text, "Earth ephemeris table [embedded DE405]"),
    Flag::new("ephemSun", Text, "Sun ephemeris table [embedded DE405]"),
    Flag::new("minStartTime1", Time, "Use only SFTs that start at this GPS or UTC time or later"),
    Flag::new("maxStartTime1", Time, "Use only SFTs that start before this GPS or UTC time"),
    Flag::new("printFstat1", Bool, "Write every coarse 2F to <fnameout>_fstatVec1.dat"),
    Flag::new("assumeSqrtSX", List, "Noise amplitude per detector, or one for all, in place of the running median"),
    Flag::new("nStacksMax", Integer, "Most segments that --tStack forms [1]"),
    Flag::new("tStack", Real, "Form segments of this many seconds; give this or --segmentList").short('T'),
    Flag::new("segmentList", Text, "File of 'start end [SFT-count]' rows in GPS seconds"),
    Flag::new("recalcToplistStats", Bool, "Score each candidate again at its exact parameters"),
    Flag::new("loudestSegOutput", Bool, "With --recalcToplistStats, add each candidate's loudest segment"),
    Flag::new("computeBSGL", Bool, "Compute each detector's 2F and the line-robust statistic BSGL"),
    Flag::new("Fstar0sc", Real, "Transition scale F* of the line-robust statistics [0]"),
    Flag::new("oLGX", List, "Odds of a line against noise, per detector in alphabetical order [1/detectors]"),
    Flag::new("getMaxFperSeg", Bool, "With --computeBSGL, add maxima over segments, BSGLtL and BtSGLtL; nc is then 0"),
    Flag::new("SortToplist", Integer, "Rank by 0 2F, 1 nc, 2 BSGL, 3 2F+BSGL, 4 BSGLtL, 5 BtSGLtL, 6 BSGL+4+5, 7 2F+4+5 [0]"),
    Flag::new("FstatMethod", Text, "DemodBest (or DemodGeneric, DemodOptC, DemodSSE) or ResampBest (or ResampGeneric) [DemodBest]"),
    Flag::new("FstatMethodRecalc", Text, "The same for the recalculation [DemodBest]"),
    Flag::new("BSGLlogcorr", Bool, "Sum the noise hypotheses of BSGL exactly; not with --getMaxFperSeg"),
    Flag::new("blocksRngMed", Integer, "Bins in the running median of the noise [101]"),
    Flag::new("SSBprecision", Text, "Barycentring: relativisticopt, relativistic, newtonian or DMoff [relativisticopt]"),
    Flag::new("Dterms", Integer, "Half-width of the F-statistic's kernel [8]"),
    Flag::new("DtermsRecalc", Integer, "The same for a recalculation whose method is not the search's [8]"),
    Flag::new("skyPointIndex", Integer, "Search only this sky point, from 0"),
    Flag::new("outputTiming", Text, "Append a row of the search's timings to this file"),
    Flag::new("outputTimingDetails", Text, "Append a row of the F-statistic's timings to this file"),
    Flag::new("loudestTwoFPerSeg", Bool, "Write each segment's largest coarse 2F to <fnameout>_loudestTwoFPerSeg"),
    Flag::new("injectionSources", List, "Signals to add to the data: files, or '{Alpha=1; Delta=0.5; Freq=100; refTime=...; h0=...; cosi=0}'"),
    Flag::new("toplistBand", Real, "Keep --nCand1 candidates for each sub-band of this width in Hz"),
    Flag::new("outputCSV", Text, "Also write the toplist to this file as CSV, best first; further toplists get names beside it"),
    Flag::new("device", Text, "auto (the best real GPU, else the CPU), gpu, cpu, all, or GPUs' numbers from 0, such as 1 or 0,2 [auto]"),
    Flag::new("threads", Integer, "Processor threads [one per core]"),
    Flag::new("gpuMemory", Text, "Most GPU memory to take, such as 512M or 4G"),
    Flag::new("gpuLoad", Text, "Per cent of the time for which the device works, to keep a desktop usable [100]"),
    Flag::new("gpuSlots", Integer, "Prepare, then wait until fewer than this many other searches use the GPU [no limit]"),
    Flag::new("checkpointPeriod", Real, "Seconds between checkpoints; fractions are allowed [60]").yielding(),
    Flag::new("tuning", Text, "Kernel shapes: saved (tune a GPU on its first use), again or off [saved]"),
    Flag::new("unitPart", List, "Set by split: search the coarse points from A up to B, and write a result for merge"),
    Flag::new("unitFreqMin", Real, "Set by split: keep no candidate below this frequency at the reference time"),
    Flag::new("unitFreqMax", Real, "Set by split: keep only candidates below this frequency at the reference time"),
    Flag::new("unitWork", Text, "Set by split: do the follow-up or the injections in this file, in place of the search"),
    Flag::new("unitSignature", Text, "Set by split: refuse other flags or input files than the campaign's"),
    Flag::new("SignalOnly", Bool, "For data without noise, as in LALSuite 6: assume a noise amplitude of 1, and add 4 to each 2F but the recalculated ones").short('S').yielding(),
    Flag::new("orbitasini", Real, "Lowest projected semi-major axis of a binary orbit in light-seconds; adds five columns [0: isolated]").yielding(),
    Flag::new("orbitasiniBand", Real, "Its width [0]").yielding(),
    Flag::new("dorbitasini", Real, "Its step [from the metric and --mismatch1]").yielding(),
    Flag::new("orbitPeriod", Real, "Lowest orbital period in seconds").yielding(),
    Flag::new("orbitPeriodBand", Real, "Its width [0]").yielding(),
    Flag::new("dorbitPeriod", Real, "Its step [from the metric and --mismatch1]").yielding(),
    Flag::new("orbitTp", Time, "Earliest GPS or UTC time of periapsis; of the ascending node if --orbitArgp is 0").yielding(),
    Flag::new("orbitTpBand", Real, "Its width in seconds [0]").yielding(),
    Flag::new("dorbitTp", Real, "Its step [from the metric and --mismatch1]").yielding(),
    Flag::new("orbitEcc", Real, "Lowest eccentricity [0]").yielding(),
    Flag::new("orbitEccBand", Real, "Its width [0]").yielding(),
    Flag::new("dorbitEcc", Real, "Its step [from the metric and --mismatch1]").yielding(),
    Flag::new("orbitArgp", Angle, "Lowest argument of periapsis, in radians or such as 90deg [0]").yielding(),
    Flag::new("orbitArgpBand", Angle, "Its width [0]").yielding(),
    Flag::new("dorbitArgp", Angle, "Its step [from the metric and --mismatch1]").yielding(),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_flags_leave_lalsuites_abbreviations_alone() {
        let ours = (SEARCH_FLAGS.iter()).position(|flag| flag.name == "toplistBand");
        let (theirs, ours) = SEARCH_FLAGS.split_at(ours.unwrap());
        assert_eq!(theirs.len(), 60);
        // Coming last, one of ours can interfere only by making an abbreviation ambiguous.
        for new in ours.iter().filter(|new| !new.yields) {
            assert!(new.kind != Bool && new.short.is_none());
            for prefix in (1..=new.name.len()).map(|length| &new.name[..length]) {
                let fitting = || theirs.iter().filter(|old| old.name.starts_with(prefix));
                let meant_a_boolean =
                    fitting().count() > 0 && fitting().all(|old| old.kind == Bool);
                assert!(!meant_a_boolean, "--{prefix}");
            }
        }
    }
}
