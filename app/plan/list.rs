//! The data that a list of templates needs.

use super::band::{bins_covering, frequency_extremes};
use super::memory::check_host_memory;
use super::{Coherent, DataSpec, Segments};
use crate::Result;
use crate::bank::{Bank, Span, SpinBox};
use crate::data::{Catalogue, Conditioning, Data, Loader, Timeline, check_silence};
use crate::error::SettingError;
use crate::formats::Files;

/// Reads and whitens the one band that holds every template of `bank`, which has at least one.
pub fn load_for(
    bank: &Bank,
    (spec, segments): (&DataSpec, &Segments),
    coherent: Coherent,
    files: &dyn Files,
) -> Result<Data> {
    segments.validate()?;
    let warnings = &mut Vec::new();
    let catalogue = Catalogue::read(&spec.sfts, spec.start_times.clone(), files, warnings)?;
    let timeline = Timeline::new(&catalogue, &segments.read(files, warnings)?, warnings)?;
    let detectors = Vec::from_iter(timeline.detectors.iter().map(|detector| detector.name()));
    let spins = SpinBox::around(bank.templates().map(|template| template.spin));
    let (span, duration) = (Span::of(&timeline), timeline.sft_duration);
    let spins = (spins, bank.reference_time());
    let (highest, mut wing) = (frequency_extremes(spins, &span).1, 0f64);
    for orbit in bank.templates().filter_map(|template| template.orbit) {
        orbit.validate()?;
        wing = wing.max(highest * orbit.doppler_range());
        let longest = orbit.longest_sft(highest);
        if duration >= longest {
            Err(SettingError::SftsTooLong {
                duration,
                frequency: highest,
                longest: longest.floor(),
            })?;
        }
    }
    let conditioning = Conditioning {
        kept: bins_covering(spins, wing, &span, duration, coherent)?,
        median_window: spec.median_window,
        assumed_noise: spec.noise_of(&detectors)?,
        injections: spec.all_injections(files)?,
        precision: spec.timing,
    };
    conditioning.check_band(&catalogue, &timeline)?;
    check_host_memory(timeline.sft_count(), conditioning.kept)?;
    let ephemeris = spec.read_ephemeris(files)?;
    let (data, _) =
        Loader::new(&catalogue, &timeline, conditioning, None, &ephemeris, files)?.load()?;
    check_silence(&data, &catalogue, warnings).map(|()| data)
}
