//! Requests. They carry no cookies and no referrer, and leave nothing in the browser's cache.

use std::net::Ipv4Addr;

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortSignal, Blob, RequestInit, Response, Url};

use crate::protocol::js::object;

const PAGE_ENDINGS: [&str; 4] = [".php", ".html", ".htm", ".json"];
const TIMEOUT_SECONDS: u64 = 120;
/// A transfer that is slower than this many bytes a second counts as stuck.
const SLOWEST_RATE: u64 = 20_000;

#[derive(Debug, Clone, PartialEq)]
pub struct FetchError {
    pub message: String,
    /// Whether the server answered, and is likely to answer so again.
    pub is_permanent: bool,
}

impl From<FetchError> for String {
    fn from(error: FetchError) -> Self {
        error.message
    }
}

fn parse(address: &str, base: &str) -> Option<Url> {
    let url = Url::new_with_base(address.trim(), base).ok()?;
    matches!(url.protocol().as_str(), "http:" | "https:").then_some(url)
}

/// The full address of the folder that the user means, with its last `/`. It may be given relative to this page, without
/// its scheme, or as a page in that folder.
pub fn folder(typed: &str) -> Result<String, String> {
    let typed = typed.trim();
    let address = format!("{}{typed}", missing_scheme(typed));
    let url = parse(&address, &location().href().unwrap_or_default());
    let url = (url.filter(|_| !typed.is_empty()))
        .ok_or("that is not a web address. Enter one such as https://example.org/name/")?;
    let path = url.pathname();
    let path = match path.rsplit_once('/') {
        Some((folder, file)) if PAGE_ENDINGS.iter().any(|end| file.ends_with(end)) => folder,
        _ => path.trim_end_matches('/'),
    };
    Ok(format!("{}{path}/", url.origin()))
}

/// What goes before an address that begins with a host. On this page's own host, that keeps the page's scheme.
fn missing_scheme(typed: &str) -> &'static str {
    let first = typed.split(['/', '?', '#']).next().unwrap_or_default();
    let host = match first.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host,
        _ => first,
    };
    let is_domain = host.rsplit_once('.').is_some_and(|(name, end)| {
        !name.is_empty() && end.len() > 1 && end.chars().all(char::is_alphabetic)
    });
    let is_page = PAGE_ENDINGS.iter().any(|end| host.ends_with(end));
    if location().hostname().is_ok_and(|own| own == host) {
        "//"
    } else if host == "localhost" || host == "127.0.0.1" {
        "http://"
    } else if host != first || is_domain && !is_page || host.parse::<Ipv4Addr>().is_ok() {
        "https://"
    } else {
        ""
    }
}

/// `address` in full, if it is on this page's host or on that of `named`, which the user gave.
pub fn permitted(address: &str, named: &str) -> Result<String, String> {
    let url = parse(address, named).ok_or(format!("'{address}' is not a web address"))?;
    let origin = url.origin();
    match is_own(&url.href()) || named.starts_with(&format!("{origin}/")) {
        true => Ok(url.href()),
        false => Err(format!(
            "the project points to {origin}, and this page talks only to the project's own host"
        )),
    }
}

fn is_own(address: &str) -> bool {
    (location().origin()).is_ok_and(|origin| address.starts_with(&format!("{origin}/")))
}

/// Posts `body`, or else gets. `bytes` is about how much will be transferred.
pub async fn blob(address: &str, body: Option<&Blob>, bytes: u64) -> Result<Blob, FetchError> {
    // A query may hold an account's secrets.
    let place = address.split('?').next().unwrap_or_default();
    let no_answer = |_| FetchError {
        message: match is_own(address) {
            true => format!("{place} does not answer"),
            false => format!("{place} does not answer, or does not let other sites read it (CORS)"),
        },
        is_permanent: false,
    };
    let request = window().fetch_with_str_and_init(address, &options(address, body, bytes));
    let response: Response = (JsFuture::from(request).await.map_err(no_answer)?).unchecked_into();
    if !response.ok() {
        let status = response.status();
        let meaning = match status {
            404 => " (not found)",
            413 => " (the file is larger than the server accepts)",
            502..=504 => " (the server is down or busy)",
            _ => "",
        };
        return Err(FetchError {
            message: format!("{place} answers with HTTP status {status}{meaning}"),
            is_permanent: status < 500 && ![408, 429].contains(&status),
        });
    }
    let content = JsFuture::from(response.blob().map_err(no_answer)?).await;
    Ok(content.map_err(no_answer)?.unchecked_into())
}

pub async fn text(address: &str, body: Option<&Blob>) -> Result<String, FetchError> {
    let answer = blob(address, body, body.map_or(0.0, Blob::size) as u64).await?;
    Ok(super::bytes::text(&answer).await.unwrap_or_default())
}

fn options(address: &str, body: Option<&Blob>, bytes: u64) -> RequestInit {
    // "same-origin" also refuses a redirect to another host.
    let mode = ["cors", "same-origin"][usize::from(is_own(address))];
    let options: RequestInit = JsCast::unchecked_into(object(&[
        ("mode", &mode.into()),
        ("credentials", &"omit".into()),
        ("cache", &"no-store".into()),
        ("referrerPolicy", &"no-referrer".into()),
    ]));
    if let Some(body) = body {
        options.set_method("POST");
        options.set_body(body);
    }
    let seconds = (TIMEOUT_SECONDS + bytes / SLOWEST_RATE).min(86_400);
    options.set_signal(Some(&AbortSignal::timeout_with_u32(seconds as u32 * 1000)));
    options
}
