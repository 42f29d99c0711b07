//! The page's addresses: `#view?name=value&…`. What follows `#` never reaches the host.

use leptos::prelude::*;
use wasm_bindgen::JsValue;
use web_sys::UrlSearchParams;

pub type Parameters = Vec<(String, String)>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Demo,
    Search,
    Runs,
    Device,
}

impl Place {
    pub const ALL: [Self; 4] = [Self::Demo, Self::Search, Self::Runs, Self::Device];

    pub fn fragment(self) -> &'static str {
        ["#demo", "#search", "#runs", "#device"][self as usize]
    }

    pub fn title(self) -> &'static str {
        ["Demo", "Your search", "Runs", "This device"][self as usize]
    }

    pub fn go(self) {
        location().set_hash(self.fragment()).ok();
    }

    /// The full address of this place with `parameters`.
    pub fn link(self, parameters: &Parameters) -> String {
        let address = location().href().unwrap_or_default();
        let page = address.split('#').next().unwrap_or_default();
        format!("{page}{}?{}", self.fragment(), encode(parameters))
    }

    /// Takes the parameters out of the address, so that a reload does not apply them again.
    pub fn drop_parameters(self) {
        if let Ok(history) = window().history() {
            (history.replace_state_with_url(&JsValue::NULL, "", Some(self.fragment()))).ok();
        }
    }
}

/// Where the address bar points.
pub fn current() -> (Place, Parameters) {
    let hash = location().hash().unwrap_or_default();
    let (fragment, query) = hash.split_once('?').unwrap_or((&hash, ""));
    let place = (Place::ALL.into_iter()).find(|place| place.fragment() == fragment);
    (place.unwrap_or(Place::Demo), decode(query))
}

pub fn encode(parameters: &Parameters) -> String {
    let query = UrlSearchParams::new().expect("an empty query is valid");
    for (name, value) in parameters {
        query.append(name, value);
    }
    query.to_string().into()
}

pub fn decode(query: &str) -> Parameters {
    let query = UrlSearchParams::new_with_str(query).expect("any text is a query");
    let names = query
        .keys()
        .into_iter()
        .filter_map(|name| name.ok()?.as_string());
    names
        .filter_map(|name| Some((name.clone(), query.get(&name)?)))
        .collect()
}

pub fn value<'a>(parameters: &'a Parameters, name: &str) -> Option<&'a str> {
    let (_, value) = parameters.iter().find(|(key, _)| key == name)?;
    Some(value)
}

/// How long a demo or a benchmark should take, within what a visitor would wait for.
pub fn seconds(parameters: &Parameters) -> Option<f64> {
    let seconds: f64 = value(parameters, "seconds")?.parse().ok()?;
    (0.0..=600.0).contains(&seconds).then_some(seconds)
}
