//! Keeps the GPU's tuning in the origin's cache storage.

use std::io;
use std::sync::Mutex;

use chirpless::Store;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Cache, Response, WorkerGlobalScope};

/// The library asks for one key per search and cannot wait, so that entry is read beforehand.
pub struct BrowserStore {
    cache: Cache,
    /// Names the adapter, which the library cannot. It is never fetched.
    address: String,
    /// The key on one line, then its text.
    entry: String,
    last_write: Mutex<Option<js_sys::Promise>>,
}

impl BrowserStore {
    /// Fails where the browser withholds storage.
    pub async fn open(adapter: &str) -> Result<Self, JsValue> {
        let scope: WorkerGlobalScope = js_sys::global().unchecked_into();
        let cache: Cache = JsFuture::from(scope.caches()?.open("chirpless"))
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
            entry: entry.unwrap_or_default(),
            last_write: Mutex::default(),
        })
    }

    /// Waits for the last write, which ending the worker would lose.
    pub async fn close(self) -> Result<(), JsValue> {
        match self.last_write.into_inner() {
            Ok(Some(write)) => JsFuture::from(write).await.map(drop),
            _ => Ok(()),
        }
    }
}

impl Store for BrowserStore {
    fn recall(&self, key: &str) -> Option<String> {
        Some(self.entry.strip_prefix(key)?.strip_prefix('\n')?.to_owned())
    }

    fn remember(&self, key: &str, text: &str) -> io::Result<()> {
        let response = Response::new_with_opt_str(Some(&format!("{key}\n{text}")));
        let response = response.map_err(|_| io::Error::other("the browser refused it"))?;
        let write = self.cache.put_with_str(&self.address, &response);
        // The caller hears of a failed write from `close`; unhandled until then, it would end the worker.
        let handled = Closure::<dyn FnMut(JsValue)>::new(drop);
        let _ = write.catch(&handled);
        handled.forget();
        if let Ok(mut last_write) = self.last_write.lock() {
            *last_write = Some(write);
        }
        Ok(())
    }
}
