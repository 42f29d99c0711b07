//! The browser's storage (IndexedDB), as values under text keys.

use idb::{
    Database, DatabaseEvent, Factory, KeyRange, ObjectStore, ObjectStoreParams, Transaction,
    TransactionMode,
};
use js_sys::{Array, Promise, Reflect};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use crate::protocol::js::property;

const DATABASE: &str = "chirpless-runs";
const VERSION: u32 = 1;
const STORE: &str = "items";

#[wasm_bindgen]
extern "C" {
    /// Throws where there is no `navigator.storage`, as without HTTPS.
    #[wasm_bindgen(catch, js_namespace = ["navigator", "storage"])]
    fn estimate() -> Result<Promise, JsValue>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StorageError {
    Full,
    Unavailable,
}

impl From<idb::Error> for StorageError {
    fn from(_: idb::Error) -> Self {
        Self::Unavailable
    }
}

pub type Result<T, E = StorageError> = std::result::Result<T, E>;

/// A value to store under a key, or `None` to delete the key. One that ends in `/` deletes all that begin with it.
pub type Change = (String, Option<JsValue>);

/// Makes all the changes or none.
pub async fn write(changes: Vec<Change>) -> Result<()> {
    let (transaction, store) = open(TransactionMode::ReadWrite).await?;
    for (key, value) in changes {
        match value {
            Some(value) => drop(store.put(&value, Some(&key.into()))?),
            None if key.ends_with('/') => {
                let last = format!("{key}\u{ffff}");
                drop(store.delete(KeyRange::bound(&key.into(), &last.into(), None, None)?)?);
            }
            None => drop(store.delete(JsValue::from(key))?),
        }
    }
    settled(&transaction.into(), "oncomplete", "onabort").await
}

/// For each range of keys, first to last inclusive, the values in the order of their keys.
pub async fn read(ranges: &[[&str; 2]]) -> Result<Vec<Vec<JsValue>>> {
    let (transaction, store) = open(TransactionMode::ReadOnly).await?;
    let mut requests: Vec<JsValue> = Vec::new();
    for &[first, last] in ranges {
        let range = KeyRange::bound(&first.into(), &last.into(), None, None)?;
        requests.push(store.get_all(Some(range.into()), None)?.into());
    }
    settled(&transaction.into(), "oncomplete", "onabort").await?;
    let values = |request| Array::from(&property(request, "result")).to_vec();
    Ok(requests.iter().map(values).collect())
}

/// The values whose keys begin with `prefix`.
#[allow(dead_code, reason = "only the main page needs it")]
pub async fn read_all(prefix: &str) -> Result<Vec<JsValue>> {
    Ok(read(&[[prefix, &format!("{prefix}\u{ffff}")]])
        .await?
        .remove(0))
}

/// The keys that begin with `prefix`, with their values.
#[allow(dead_code, reason = "only the volunteers' page needs keys")]
pub async fn entries(prefix: &str) -> Result<Vec<(String, JsValue)>> {
    let (transaction, store) = open(TransactionMode::ReadOnly).await?;
    let last = format!("{prefix}\u{ffff}");
    let range = KeyRange::bound(&prefix.into(), &last.into(), None, None)?;
    let keys = store.get_all_keys(Some(range.clone().into()), None)?.into();
    let values = store.get_all(Some(range.into()), None)?.into();
    settled(&transaction.into(), "oncomplete", "onabort").await?;
    let [keys, values] = [keys, values].map(|request| Array::from(&property(&request, "result")));
    let keys = keys.iter().filter_map(|key| key.as_string());
    Ok(keys.zip(values).collect())
}

/// The bytes that the browser says are left for this site.
pub async fn free_bytes() -> Option<f64> {
    let estimate = JsFuture::from(estimate().ok()?).await.ok()?;
    Some(property(&estimate, "quota").as_f64()? - property(&estimate, "usage").as_f64()?)
}

/// No connection outlives its transaction, so that clearing the site's data or a newer page never has to wait for one.
async fn open(mode: TransactionMode) -> Result<(Transaction, ObjectStore)> {
    let mut request = Factory::new()?.open(DATABASE, Some(VERSION))?;
    request.on_upgrade_needed(|event| {
        if let Ok(database) = event.database() {
            _ = database.create_object_store(STORE, ObjectStoreParams::new());
        }
    });
    request.forget_callbacks();
    let request = request.into();
    settled(&request, "onsuccess", "onerror").await?;
    let database = Database::try_from(property(&request, "result"))?;
    let transaction = database.transaction(&[STORE], mode)?;
    database.close();
    let store = transaction.object_store(STORE)?;
    Ok((transaction, store))
}

/// Waits for a request or a transaction to call one of two handlers.
async fn settled(target: &JsValue, on_success: &str, on_failure: &str) -> Result<()> {
    let end = Promise::new(&mut |resolve, reject| {
        Reflect::set(target, &on_success.into(), &resolve).ok();
        Reflect::set(target, &on_failure.into(), &reject).ok();
    });
    match JsFuture::from(end).await {
        Ok(_) => Ok(()),
        Err(_) if property(&property(target, "error"), "name") == "QuotaExceededError" => {
            Err(StorageError::Full)
        }
        Err(_) => Err(StorageError::Unavailable),
    }
}
