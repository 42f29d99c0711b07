//! `chirpless clean`.

use chirpless::internal::data::clean::Cleaning;
use chirpless::internal::data::lines::LineList;
use chirpless::internal::lalsuite::options::{Flag, Kind};
use chirpless::{Files, Result, SettingError};

use crate::protocol::{StepRequest, StepResult};
use crate::worker::context::progress;
use crate::worker::output::BlobWriter;
use crate::worker::step::flag;

const FLAGS: &[Flag] = &[flag("widen", Kind::Real), flag("seed", Kind::Integer)];

/// The cleaned files keep their names.
pub fn clean(request: &StepRequest, files: &dyn Files) -> Result<StepResult> {
    let (options, names) = (
        request.options(FLAGS)?,
        Vec::from_iter(request.input.lines()),
    );
    let widen = options.real("widen").unwrap_or(0.0);
    if widen < 0.0 {
        Err(SettingError::invalid("widen", "0 or more", widen))?;
    }
    let lines = format!("--lines={}", request.lines.join(","));
    let mut provenance = request.provenance(&["clean", &lines]);
    (request.lines.iter()).try_for_each(|list| provenance.input(list, files))?;
    let cleaning = Cleaning {
        lines: LineList::read(&request.lines, files)?,
        widen,
        seed: options.integer("seed").unwrap_or(1).cast_unsigned(),
        provenance,
    };
    let (mut result, mut cleaned, mut show) = (StepResult::default(), Vec::new(), progress());
    for (done, name) in names.iter().enumerate() {
        let mut writer = BlobWriter::default();
        let file = cleaning.apply(name, files, &mut |block, share| {
            show((done as f64 + share) / names.len() as f64);
            writer.append(block);
            Ok(())
        })?;
        result
            .files
            .extend((file.sfts > 0).then(|| writer.finish(name)));
        cleaned.push(file);
    }
    result.warn(&Cleaning::warnings(&cleaned));
    for (detector, text) in Cleaning::totals(&cleaned) {
        result.fact(&format!("Replaced in {detector}"), text);
    }
    Ok(result)
}
