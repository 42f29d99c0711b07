//! The results that this browser has made, by campaign. They are listed and downloaded without the campaign's folder.

use std::collections::{BTreeMap, BTreeSet};

use chirpless::internal::campaign::{number_ranges, result_name};
use gloo::file::ObjectUrl;
use js_sys::{Array, Date, JsString};
use leptos::prelude::*;
use web_sys::Blob;

use super::folder::Folder;
use crate::shared::widgets::{Button, card, hint, live, maybe};
use crate::volunteer::bytes;
use crate::volunteer::fields::toggle;
use crate::volunteer::store::Store;

/// A tar archive consists of whole blocks, and ends with two empty ones.
const BLOCK_BYTES: usize = 512;

/// The name of each value in the store is a campaign's digest, a space, and its name within that campaign.
#[derive(Clone, Copy)]
pub struct Results {
    pub store: Store,
    /// The finished units of each campaign that has anything stored, by any tab.
    done: Memo<BTreeMap<String, BTreeSet<u64>>>,
}

fn result_key(digest: &str, number: u64) -> String {
    format!("{digest} result/{number}")
}

pub fn checkpoint_key(digest: &str, number: u64) -> String {
    format!("{digest} checkpoint/{number}")
}

fn title_key(digest: &str) -> String {
    format!("{digest} title")
}

impl Results {
    pub fn new(store: Store) -> Self {
        let done = Memo::new(move |_| {
            let mut done = BTreeMap::<String, BTreeSet<u64>>::new();
            for (digest, name) in store.names().iter().filter_map(|it| it.split_once(' ')) {
                let number = name.strip_prefix("result/").map(str::parse::<u64>);
                let numbers = done.entry(digest.into()).or_default();
                numbers.extend(number.and_then(Result::ok));
            }
            done
        });
        Self { store, done }
    }

    pub fn has(self, folder: &Folder, number: u64) -> bool {
        (self.done.read().get(&folder.digest)).is_some_and(|done| done.contains(&number))
    }

    /// Keeps what the list calls this campaign.
    pub fn name(self, folder: &Folder) {
        (self.store).put(&title_key(&folder.digest), &folder.title().into());
    }

    pub fn add(self, folder: &Folder, number: u64, text: &str) {
        let file = bytes::blob(&bytes::gzip(text));
        self.store.put(&result_key(&folder.digest, number), &file);
        let checkpoint = checkpoint_key(&folder.digest, number);
        self.store.retain(&|key| key != checkpoint);
    }

    /// Unpacked in the campaign's folder, it puts each result where `merge` looks for it.
    fn archive(self, digest: &str) -> Blob {
        let join = |parts: &Array| Blob::new_with_blob_sequence(parts).expect("blobs and bytes");
        let parts = Array::new();
        for &number in self.done.read_untracked().get(digest).into_iter().flatten() {
            // It is a blob or an array of bytes.
            let file = self.store.get(&result_key(digest, number));
            let file = join(&Array::of1(&file.expect("it is listed")));
            let mut header = tar::Header::new_gnu();
            (header.set_path(result_name(number) + ".gz")).expect("the name is short");
            header.set_size(file.size() as u64);
            header.set_mode(0o644);
            header.set_mtime((Date::now() / 1000.0) as u64);
            header.set_cksum();
            let padding = (file.size() as usize).wrapping_neg() % BLOCK_BYTES;
            let padding = bytes::blob(&[0; BLOCK_BYTES][..padding]);
            parts.push(&join(&Array::of3(
                &bytes::blob(header.as_bytes()),
                &file,
                &padding,
            )));
        }
        parts.push(&bytes::blob(&[0; 2 * BLOCK_BYTES]));
        join(&parts)
    }

    pub fn view(self) -> AnyView {
        let digests = Memo::new(move |_| Vec::from_iter(self.done.read().keys().cloned()));
        let list = live(move || match &digests.get()[..] {
            [] => hint("None yet. Results stay in this browser until you delete them."),
            digests => {
                let rows = Vec::from_iter(digests.iter().map(|digest| self.row(digest.clone())));
                view! {
                    {hint("Send the archive to the campaign's organiser, who unpacks it in the campaign's folder.")}
                    <ul class="past">{rows}</ul>
                }
                .into_any()
            }
        });
        card("Results in this browser", vec![list, self.store.warning()])
    }

    fn row(self, digest: String) -> AnyView {
        let digest = StoredValue::new(digest);
        let (is_asked, address) = (RwSignal::new(false), StoredValue::new_local(None));
        let done = Memo::new(move |_| {
            let done = self.done.read().get(&*digest.read_value()).cloned();
            Vec::from_iter(done.unwrap_or_default())
        });
        let title = Signal::derive(move || {
            done.track();
            let digest = digest.read_value();
            let title = self.store.get::<JsString>(&title_key(&digest));
            title.map_or(format!("Campaign {digest:.8}"), String::from)
        });
        let summary = Signal::derive(move || match &done.read()[..] {
            [] => "No unit is finished yet.".into(),
            [one] => format!("Finished: unit {one}"),
            many => format!("Finished: units {}", number_ranges(many)),
        });
        // The archive is made when the link is pressed, just before the browser follows it.
        let pack = move |event: leptos::ev::MouseEvent| {
            let url = ObjectUrl::from(gloo::file::Blob::from(self.archive(&digest.read_value())));
            event_target::<web_sys::HtmlAnchorElement>(&event).set_href(&url);
            address.set_value(Some(url));
        };
        let delete = move || (self.store).retain(&|key| !key.starts_with(&*digest.read_value()));
        let question = move || {
            view! { <div><Button label="Delete them for good" class="danger" on_press=delete/></div> }.into_any()
        };
        let is_empty = Signal::derive(move || done.read().is_empty());
        view! {
            <li class="stack tight">
                <h3>{title}</h3>
                <p>{summary}</p>
                <div class="row">
                    <a class="button primary" href="#campaign" download="results.tar" hidden=is_empty on:click=pack>"Download results.tar"</a>
                    {toggle(["Delete…", "Keep them"], is_asked.into(), Callback::new(move |it| is_asked.set(it)))}
                </div>
                {maybe(move || is_asked.get().then(question))}
            </li>
        }
        .into_any()
    }
}
