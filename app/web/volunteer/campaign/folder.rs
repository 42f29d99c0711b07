//! A campaign's files, from the user's disk or from a static host.

use std::collections::{BTreeMap, BTreeSet};

use chirpless::internal::campaign::{Campaign, MANIFEST, Unit, result_name};
use js_sys::JSON;
use sha2::{Digest, Sha256};
use web_sys::Blob;

use crate::protocol::js::property;
use crate::protocol::{Command, Failure, FailureKind, NamedBlob};
use crate::volunteer::fetch::FetchError;
use crate::volunteer::{bytes, fetch};

pub enum Source {
    /// By their names within the folder.
    Picked(BTreeMap<String, Blob>),
    Hosted(String),
}

pub struct Folder {
    pub campaign: Campaign,
    /// The same wherever the campaign is opened from.
    pub digest: String,
    /// The units of which it contains a valid result. A host does not list its files, so it counts as containing none.
    pub finished: BTreeSet<u64>,
    /// What is wrong with the results of other units.
    pub invalid: BTreeMap<u64, String>,
    source: Source,
}

impl Source {
    pub fn picked(files: Vec<NamedBlob>) -> Result<Self, String> {
        let homes = files.iter().filter_map(|it| it.name.strip_suffix(MANIFEST));
        let homes = Vec::from_iter(homes.filter(|home| home.is_empty() || home.ends_with('/')));
        let home = match homes[..] {
            [home] => home,
            [] => {
                return Err(format!(
                    "there is no {MANIFEST} among these files. Choose the whole folder that chirpless split wrote"
                ));
            }
            _ => {
                return Err(
                    "these files hold several campaigns. Choose the folder of just one".into(),
                );
            }
        };
        let inside = |it: &NamedBlob| Some((it.name.strip_prefix(home)?.into(), it.blob.clone()));
        Ok(Self::Picked(files.iter().filter_map(inside).collect()))
    }

    pub fn hosted(typed: &str) -> Result<Self, String> {
        fetch::folder(typed).map(Self::Hosted)
    }

    async fn read(&self, name: &str, bytes: u64) -> Result<Blob, FetchError> {
        match self {
            Self::Picked(files) => files.get(name).cloned().ok_or(FetchError {
                message: format!("{name} is not in the folder. Open a complete copy of it"),
                is_permanent: true,
            }),
            Self::Hosted(home) => {
                let part = |part| String::from(js_sys::encode_uri_component(part));
                let path: Vec<String> = name.split('/').map(part).collect();
                fetch::blob(&format!("{home}{}", path.join("/")), None, bytes).await
            }
        }
    }
}

impl Folder {
    /// `on_check` is told each result that it checks.
    pub async fn open(source: Source, on_check: &dyn Fn(&str)) -> Result<Self, String> {
        let manifest = source.read(MANIFEST, 0).await;
        let advise = |it: FetchError| format!("{}. Check the address, and try again", it.message);
        let text = bytes::text(&manifest.map_err(advise)?).await?;
        let damaged = || format!("{MANIFEST} is damaged; restore it, or split the search again");
        let json = JSON::parse(&text).map_err(|_| damaged())?;
        let format = property(&json, "format");
        Campaign::check_format(&format.as_string().ok_or_else(damaged)?)
            .map_err(|error| error.to_string())?;
        let campaign: Campaign = serde_wasm_bindgen::from_value(json).map_err(|_| damaged())?;
        campaign.check().map_err(|error| error.to_string())?;
        if !campaign.holds_data {
            return Err("this campaign's data is outside its folder, where a web page cannot read it. Ask its organiser for a campaign that includes the data".into());
        }
        let mut folder = Self {
            campaign,
            digest: format!("{:x}", Sha256::digest(&text)),
            finished: BTreeSet::new(),
            invalid: BTreeMap::new(),
            source,
        };
        folder.check_results(on_check).await;
        Ok(folder)
    }

    /// As `chirpless status` does.
    async fn check_results(&mut self, on_check: &dyn Fn(&str)) {
        let Source::Picked(files) = &self.source else {
            return;
        };
        for (name, file) in files {
            let plain = name.strip_suffix(".gz").unwrap_or(name);
            let number = plain
                .split(['/', '.'])
                .nth(1)
                .and_then(|it| it.parse().ok());
            let is_unit = |&it: &u64| it < self.campaign.unit_count() && result_name(it) == plain;
            let Some(number) = number.filter(is_unit) else {
                continue;
            };
            on_check(name);
            match check_result(&self.campaign.unit(number), file).await {
                Ok(()) => _ = self.finished.insert(number),
                Err(problem) => _ = self.invalid.insert(number, format!("{name} {problem}")),
            }
        }
        (self.invalid).retain(|number, _| !self.finished.contains(number));
    }

    pub fn frequencies(&self) -> String {
        let bands = || self.campaign.bands.iter();
        let low = bands().map(|band| band.low).fold(f64::INFINITY, f64::min);
        let high = bands().map(|band| band.high).fold(0.0, f64::max);
        format!("{low:.3} to {high:.3} Hz")
    }

    pub fn title(&self) -> String {
        match &self.source {
            Source::Picked(_) => format!("{}, campaign {}", self.frequencies(), self.campaign.id),
            Source::Hosted(home) => format!("{}, from {home}", self.frequencies()),
        }
    }

    /// Makes `command` the unit's search, with checked files. Those that it has are not read again. A failure that may
    /// pass is of the kind `Load`.
    pub async fn prepare(&self, number: u64, command: &mut Command) -> Result<(), Failure> {
        let unit = self.campaign.unit(number);
        command.args = unit.args();
        (command.files).retain(|kept| unit.band.files.iter().any(|it| it.name == kept.name));
        for file in &unit.band.files {
            let name = file.name.clone();
            if command.files.iter().any(|kept| kept.name == name) {
                continue;
            }
            let blob = self.source.read(&name, file.bytes).await;
            let blob = blob.map_err(|it| match it.is_permanent {
                true => Failure::new(FailureKind::Input, it.message),
                false => Failure::new(FailureKind::Load, it.message),
            })?;
            if bytes::checksum::<Sha256>(&blob).await.as_ref() != Ok(&file.sha256) {
                let text = format!(
                    "{name} is damaged or has changed: its checksum is not the one in {MANIFEST}. Get a fresh copy"
                );
                return Err(Failure::new(FailureKind::Input, text));
            }
            command.files.push(NamedBlob { name, blob });
        }
        Ok(())
    }
}

async fn check_result(unit: &Unit<'_>, file: &Blob) -> Result<(), String> {
    let file = bytes::read(file).await.or(Err("cannot be read"))?;
    let text = bytes::unpacked_text(file).ok_or("is cut short or damaged")?;
    (unit.read_result(&text).map(drop)).map_err(|problem| problem.to_string())
}
