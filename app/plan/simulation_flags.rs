//! The flags of `chirpless simulate`, in Makefakedata_v5's order so that abbreviations agree.

use super::options::{Flag, Kind};

/// The help text of a flag that is refused.
pub const UNSUPPORTED: &str = "not supported";

const fn unsupported(name: &'static str) -> Flag {
    Flag::new(name, Kind::Text, UNSUPPORTED)
}

#[rustfmt::skip]
pub const FLAGS: &[Flag] = &[
    Flag::new("outSingleSFT", Kind::Bool, "one file for each detector; false makes one for each SFT (default true)").short('s'),
    Flag::new("outSFTdir", Kind::Text, "the folder to write to, which is made if it is missing").short('n'),
    Flag::new("outLabel", Kind::Text, "letters and digits to put in the file names (default mfdv5)"),
    unsupported("outPubObsRun").short('O'),
    unsupported("outPubRevision").short('R'),
    unsupported("TDDfile").short('t'),
    unsupported("logfile").short('l'),
    Flag::new("IFOs", Kind::List, "the detectors, of G1, H1, H2, I1, K1, L1, T1 and V1").short('I'),
    Flag::new("sqrtSX", Kind::List, "noise amplitude in 1/sqrt(Hz), for all detectors or for each (default 0)"),
    Flag::new("ephemEarth", Kind::Text, "a table of the Earth's orbit (default: DE405, built in)"),
    Flag::new("ephemSun", Kind::Text, "a table of the Sun's orbit (default: DE405, built in)"),
    Flag::new("startTime", Kind::Text, "when the first SFT begins, in GPS seconds or as days followed by MJD").short('G'),
    Flag::new("duration", Kind::Integer, "seconds to cover with SFTs, from --startTime"),
    Flag::new("timestampsFiles", Kind::List, "for each detector a file of SFT start times, in place of --startTime and --duration"),
    Flag::new("fmin", Kind::Real, "the lowest frequency in Hz"),
    Flag::new("Band", Kind::Real, "the bandwidth in Hz"),
    Flag::new("Tsft", Kind::Real, "the length of an SFT in whole seconds (default 1800)"),
    unsupported("SFToverlap"),
    unsupported("SFTWindowType"),
    unsupported("SFTWindowParam"),
    Flag::new("injectionSources", Kind::List, "signals, as files or as '{Alpha=1; Delta=0.5; Freq=100; refTime=1e9; h0=1e-24; cosi=0}'"),
    unsupported("sourceDeltaT"),
    unsupported("noiseSFTs").short('D'),
    Flag::new("randSeed", Kind::Integer, "the seed of the noise (default 0: a new one for each run)"),
    unsupported("outFrameDir").short('F'),
    unsupported("inFrames").short('C'),
    unsupported("inFrChannels").short('N'),
    unsupported("outFrChannels"),
];
