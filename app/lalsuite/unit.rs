//! The flags of a campaign's unit.

use super::options::Options;
use crate::Result;
use crate::error::{CampaignError, SettingError};
use crate::formats::is_literal;
use crate::plan::{Share, Signature};

/// The flags that name one file, which a campaign copies into its folder.
pub const FILE_FLAGS: [&str; 4] = ["skyGridFile", "segmentList", "ephemEarth", "ephemSun"];
/// The flags for outputs that cannot be put together from units.
pub const UNMERGEABLE_FLAGS: [&str; 3] = ["printFstat1", "loudestTwoFPerSeg", "SignalOnly"];
/// The flags that belong to one run on one machine, and change no value.
pub const LOCAL_FLAGS: [&str; 13] = [
    "log",
    "fnameout",
    "fnameChkPoint",
    "outputTiming",
    "outputTimingDetails",
    "outputCSV",
    "device",
    "threads",
    "gpuMemory",
    "gpuLoad",
    "gpuSlots",
    "checkpointPeriod",
    "tuning",
];

pub(super) fn share(options: &Options) -> Result<Share> {
    let points = options.list("unitPart").map(|items| {
        let expected = "a first coarse point and a higher one to stop at, such as 0,100";
        match items.iter().map(|item| item.parse()).collect::<Vec<_>>()[..] {
            [Ok(first), Ok(end)] if first < end => Ok(first..end),
            _ => Err(SettingError::invalid("unitPart", expected, items.join(","))),
        }
    });
    let mut switches = UNMERGEABLE_FLAGS.into_iter().chain(["log"]);
    let extra = (switches.find(|flag| options.is_on(flag)))
        .or(options.given("outputCSV").then_some("outputCSV"));
    if let (Some(_), Some(flag)) = (&points, extra) {
        return Err(CampaignError::ExtraUnitOutput { flag }.into());
    }
    Ok(Share {
        borders: ["unitFreqMin", "unitFreqMax"].map(|flag| options.real(flag)),
        points: points.transpose()?,
        signature: Signature {
            settings: signed_settings(options),
            expected: options.text("unitSignature").map(str::to_owned),
        },
        subgrid: None,
        work: options.text("unitWork").map(str::to_owned),
    })
}

/// The signature and the points of the unit that `config` describes, if it is one.
pub fn unit_of(config: &super::Config) -> Option<(&str, std::ops::Range<u64>)> {
    let Share {
        signature, points, ..
    } = &config.spec.share;
    signature.expected.as_deref().zip(points.clone())
}

/// The flags that decide values, without the names of files.
fn signed_settings(options: &Options) -> String {
    let line = |(name, value): (&str, String)| {
        let value = match name {
            "DataFiles1" | "unitPart" | "unitSignature" | "unitWork" => return None,
            _ if LOCAL_FLAGS.contains(&name) => return None,
            _ if FILE_FLAGS.contains(&name) => options
                .text(name)
                .into_iter()
                .filter(|text| is_literal(text))
                .collect(),
            "injectionSources" => {
                let items = options.list(name).unwrap_or_default().iter();
                items
                    .map(String::as_str)
                    .filter(|text| is_literal(text))
                    .collect()
            }
            _ => value,
        };
        Some(format!("{name}={value}\n"))
    };
    options.settings().filter_map(line).collect()
}

#[cfg(test)]
mod tests {
    use crate::{Config, MemoryFiles};

    /// Stored campaigns hold digests of this text.
    #[test]
    fn signed_settings_keep_their_format_and_omit_names() {
        let line = "--DataFiles1=b --Freq=5e1 --computeBSGL --segmentList=a --skyGridFile={1,2} --device=cpu --unitPart=0,1";
        let config = Config::of_line(line, &MemoryFiles::new()).unwrap();
        assert_eq!(
            config.spec.share.signature.settings,
            "skyGridFile={1,2}\nFreq=50.0\nsegmentList=\ncomputeBSGL=TRUE\n"
        );
    }
}
