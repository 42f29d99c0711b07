//! The demo behind `<chirpless-search>`: it takes the attributes, mounts the demo and reports its events.

use std::any::Any;
use std::str::FromStr;

use chirpless::internal::demo::{LARGEST_SIZE, Preset, SceneSpec};
use chirpless::internal::lalsuite::PastedCommand;
use js_sys::Function;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortSignal, Blob, HtmlElement, Response, Url};

use super::demo::{Demo, DemoOptions, Draw, Parts};
use super::views::MAX_SECONDS;
use crate::protocol::js::object;
use crate::protocol::{Command, DeviceOption, NamedBlob, Pulsar};
use crate::shared::link::{self, Parameters};

const CONTROLS: [&str; 5] = ["presets", "sliders", "device", "table", "none"];
const STEPS: [&str; 2] = ["follow-up", "limits"];
const DEFAULT_CONTROLS: &str = "sliders device";

/// A mounted demo. Freeing it removes the demo and ends its search.
#[wasm_bindgen]
pub struct Mounted {
    _view: Box<dyn Any>,
}

/// Starts the demo that `settings`, the attributes as a query string, describe. `report` takes the name of each event
/// and its detail, and `signal` aborts the download of data.
#[wasm_bindgen]
pub async fn mount(
    parent: HtmlElement,
    settings: String,
    report: Function,
    signal: AbortSignal,
) -> Result<Mounted, JsError> {
    let options = Attributes(link::decode(&settings)).options(&signal).await;
    let mut options = options.map_err(|reason| JsError::new(&reason))?;
    if signal.aborted() {
        return Err(JsError::new("it was stopped"));
    }
    options.report = Some(report);
    let view = leptos::mount::mount_to(parent, move || Demo::new(options).view());
    Ok(Mounted {
        _view: Box::new(view),
    })
}

/// Unlike a link's parameters these have an author, so every mistake is reported.
struct Attributes(Parameters);

impl Attributes {
    async fn options(&self, signal: &AbortSignal) -> Result<DemoOptions, String> {
        let preset = self.text("preset").map_or(Ok(Preset::Demo), str::parse);
        let preset = preset.map_err(|error| error.to_string())?;
        let seed = self.parsed("seed", "a whole number from 0 to 4294967295")?;
        let split = |text| PastedCommand::parse(text).map(|command| command.args);
        let args = self.text("args").map_or(Ok(Vec::new()), split);
        let args = args.map_err(|why| format!("args cannot be read: {why}"))?;
        let seed = seed.or((!args.is_empty()).then_some(1));
        let seconds = self.within("seconds", [0.0, MAX_SECONDS])?;
        let mut options = DemoOptions {
            preset,
            draw: Draw::given(seed, self.within("size", [1.0, LARGEST_SIZE])?, seconds),
            pulsar: self.pulsar(preset)?,
            parts: self.parts()?,
            seconds,
            device: self.device()?,
            ..DemoOptions::default()
        };
        match self.text("data") {
            None => options.args = args,
            Some(_) if args.is_empty() => {
                return Err("data needs args, the flags of the search".into());
            }
            Some(addresses) => {
                let files = fetch_files(addresses, signal).await?;
                options.command = Some(Command { args, files });
            }
        }
        Ok(options)
    }

    fn text(&self, name: &str) -> Option<&str> {
        let text = link::value(&self.0, name).map(str::trim);
        text.filter(|text| !text.is_empty())
    }

    fn parsed<T: FromStr>(&self, name: &str, expected: &str) -> Result<Option<T>, String> {
        let parse = |text: &str| text.parse().map_err(|_| invalid(name, expected, text));
        self.text(name).map(parse).transpose()
    }

    fn pulsar(&self, preset: Preset) -> Result<Pulsar, String> {
        let number = |name| self.parsed(name, "a number");
        let request = SceneSpec {
            preset,
            strength: number("strength")?,
            frequency: number("frequency")?,
            alpha: number("alpha")?,
            delta: number("delta")?,
            ..SceneSpec::default()
        };
        request.pulsar().map_err(|error| error.to_string())?;
        Ok(Pulsar {
            strength: request.strength,
            frequency: request.frequency,
            alpha: request.alpha,
            delta: request.delta,
        })
    }

    fn within(&self, name: &str, [low, high]: [f64; 2]) -> Result<Option<f64>, String> {
        let expected = format!("a number from {low} to {high}");
        match self.parsed::<f64>(name, &expected)? {
            Some(number) if !(low..=high).contains(&number) => {
                Err(invalid(name, &expected, &number.to_string()))
            }
            number => Ok(number),
        }
    }

    fn device(&self) -> Result<DeviceOption, String> {
        let text = self.text("device").unwrap_or("auto");
        serde_wasm_bindgen::from_value(text.into())
            .map_err(|_| invalid("device", "auto, gpu or cpu", text))
    }

    /// Some of the `known` words.
    fn words(
        &self,
        name: &str,
        default: &'static str,
        known: &[&str],
    ) -> Result<Vec<&str>, String> {
        let text = link::value(&self.0, name).unwrap_or(default);
        let words = Vec::from_iter(text.split(',').flat_map(str::split_whitespace));
        match words.iter().find(|word| !known.contains(word)) {
            Some(unknown) => Err(invalid(
                name,
                &format!("some of {}", known.join(", ")),
                unknown,
            )),
            None => Ok(words),
        }
    }

    fn parts(&self) -> Result<Parts, String> {
        let names = self.words("controls", DEFAULT_CONTROLS, &CONTROLS)?;
        let steps = self.words("steps", "", &STEPS)?;
        Ok(Parts {
            presets: names.contains(&"presets"),
            sliders: names.contains(&"sliders"),
            device: names.contains(&"device"),
            table: names.contains(&"table"),
            follow_up: steps.contains(&"follow-up"),
            limits: steps.contains(&"limits"),
        })
    }
}

fn invalid(name: &str, expected: &str, given: &str) -> String {
    format!("{name} takes {expected}, not '{given}'")
}

/// Each file is named by the last part of its address's path.
async fn fetch_files(addresses: &str, signal: &AbortSignal) -> Result<Vec<NamedBlob>, String> {
    let base = document().base_uri().ok().flatten().unwrap_or_default();
    let mut files: Vec<NamedBlob> = Vec::new();
    for address in addresses.split_whitespace() {
        let url = Url::new_with_base(address, &base);
        let url = url.map_err(|_| invalid("data", "addresses of files", address))?;
        let (address, path) = (url.href(), url.pathname());
        let name = path.rsplit('/').next().unwrap_or_default();
        let name = js_sys::decode_uri_component(name).map_or_else(|_| name.into(), String::from);
        if files.iter().any(|earlier| earlier.name == name) {
            return Err(format!("data has two files named '{name}'; rename one"));
        }
        let blob = fetch_blob(&address, signal).await;
        let blob = blob.map_err(|why| format!("{address} did not load: {why}"))?;
        files.push(NamedBlob { name, blob });
    }
    Ok(files)
}

async fn fetch_blob(address: &str, signal: &AbortSignal) -> Result<Blob, String> {
    let unreachable = |_| "its host cannot be reached, or sends no Access-Control-Allow-Origin";
    let options = object(&[("signal", signal)]);
    let request = window().fetch_with_str_and_init(address, options.unchecked_ref());
    let response: Response = JsFuture::from(request).await.map_err(unreachable)?.into();
    if !response.ok() {
        return Err(format!("its host answered {}", response.status()));
    }
    let body = JsFuture::from(response.blob().map_err(unreachable)?).await;
    Ok(body.map_err(|_| "the download was interrupted")?.into())
}
