//! Keeps the GPU's tuning in the origin's cache storage.

use std::io;
use std::sync::{Arc, Mutex};

use chirpless::Store;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Cache, Response, WorkerGlobalScope};

/// The library asks for one key per search and cannot wait, so that entry is read beforehand.
#[derive(Clone)]
pub struct BrowserStore {
    cache: Cache,
    /// Names the adapter, which the library cannot. It is never fetched.
    address: String,
    /// The key on one line, then its text.
    entry: Arc<Mutex<String>>,
    last_write: Arc<Mutex<Option<js_sys::Promise>>>,
}

impl BrowserStore {
    /// Fails where the browser withholds storage.
    pub async fn open(adapter: &str) -> Result<Self, JsValue> {
        let scope: WorkerGlobalScope = js_sys::global().unchecked_into();
        let caches = scope.caches()?;
        if caches.is_undefined() {
            return Err("there is no cache storage without HTTPS".into());
        }
        let cache: Cache = JsFuture::from(caches.open("chirpless"))
            .await?
            .unchecked_into();
        let address = format!(
            "https://chirpless.invalid/tuning/{}",
            js_sys::encode_uri_component(adapter)
        );
        let entry = match JsFuture::from(cache.match_with_str(&address))
            .await?
            .dyn_into::<Response>()
        {
            Ok(response) => JsFuture::from(response.text()?).await?.as_string(),
            Err(_) => None,
        };
        Ok(Self {
            cache,
            address,
            entry: Arc::new(entry.unwrap_or_default().into()),
            last_write: Arc::default(),
        })
    }

    /// A write that fails costs only another tuning.
    pub async fn settle(&self) {
        let write = self.last_write.lock().ok().and_then(|mut last| last.take());
        if let Some(write) = write {
            drop(JsFuture::from(write).await);
        }
    }
}

impl Store for BrowserStore {
    fn recall(&self, key: &str) -> Option<String> {
        let entry = self.entry.lock().ok()?;
        Some(entry.strip_prefix(key)?.strip_prefix('\n')?.to_owned())
    }

    fn remember(&self, key: &str, text: &str) -> io::Result<()> {
        let new_entry = format!("{key}\n{text}");
        let response = Response::new_with_opt_str(Some(&new_entry));
        let response = response.map_err(|_| io::Error::other("the browser refused it"))?;
        let write = self.cache.put_with_str(&self.address, &response);
        // Unhandled until `settle`, a failed write would end the worker.
        let handled = Closure::<dyn FnMut(JsValue)>::new(drop);
        let _ = write.catch(&handled);
        handled.forget();
        if let (Ok(mut entry), Ok(mut last_write)) = (self.entry.lock(), self.last_write.lock()) {
            (*entry, *last_write) = (new_entry, Some(write));
        }
        Ok(())
    }
}
