//! The browser's storage (IndexedDB), as values under text keys.

use idb::DatabaseEvent;
use idb::{
    Database, Factory, KeyRange, ObjectStore, ObjectStoreParams, Transaction, TransactionMode,
};
use js_sys::{Array, Promise, Reflect};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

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
pub enum Fault {
    Full,
    Unavailable,
}

impl From<idb::Error> for Fault {
    fn from(_: idb::Error) -> Self {
        Self::Unavailable
    }
}

/// A value to keep under a key, or `None` to delete what is there.
pub type Change = (String, Option<JsValue>);

/// Makes all the changes or none.
pub async fn write(changes: Vec<Change>) -> Result<(), Fault> {
    let (transaction, store) = open(TransactionMode::ReadWrite).await?;
    for (key, value) in changes {
        match value {
            Some(value) => drop(store.put(&value, Some(&key.into()))?),
            None => drop(store.delete(JsValue::from(key))?),
        }
    }
    settled(transaction.into(), "oncomplete", "onabort")
        .await
        .map(drop)
}

/// The value under each key, `undefined` where there is none.
pub async fn read(keys: &[String]) -> Result<Vec<JsValue>, Fault> {
    let (transaction, store) = open(TransactionMode::ReadOnly).await?;
    let request = |key: &String| store.get(JsValue::from(key)).map(JsValue::from);
    let requests = keys.iter().map(request).collect::<Result<Vec<_>, _>>()?;
    settled(transaction.into(), "oncomplete", "onabort").await?;
    Ok(requests
        .iter()
        .map(|request| field(request, "result"))
        .collect())
}

/// The values whose keys begin with `prefix`, in the keys' order.
pub async fn read_all(prefix: &str) -> Result<Vec<JsValue>, Fault> {
    let (_transaction, store) = open(TransactionMode::ReadOnly).await?;
    let range = KeyRange::bound(
        &prefix.into(),
        &format!("{prefix}\u{ffff}").into(),
        None,
        None,
    )?;
    let request = store.get_all(Some(range.into()), None)?;
    let values = settled(request.into(), "onsuccess", "onerror").await?;
    Ok(values.unchecked_into::<Array>().to_vec())
}

/// The bytes that the browser says are left for this site.
pub async fn room() -> Option<f64> {
    let estimate = JsFuture::from(estimate().ok()?).await.ok()?;
    Some(field(&estimate, "quota").as_f64()? - field(&estimate, "usage").as_f64()?)
}

/// No connection outlives its transaction, so clearing the site's data or a newer page never has to wait for one.
async fn open(mode: TransactionMode) -> Result<(Transaction, ObjectStore), Fault> {
    let mut request = Factory::new()?.open(DATABASE, Some(VERSION))?;
    request.on_upgrade_needed(|event| {
        if let Ok(database) = event.database() {
            database
                .create_object_store(STORE, ObjectStoreParams::new())
                .ok();
        }
    });
    request.forget_callbacks();
    let database = Database::try_from(settled(request.into(), "onsuccess", "onerror").await?)?;
    let transaction = database.transaction(&[STORE], mode)?;
    database.close();
    let store = transaction.object_store(STORE)?;
    Ok((transaction, store))
}

/// Waits for a request or a transaction to call one of two handlers, and gives its result.
async fn settled(subject: JsValue, on_success: &str, on_failure: &str) -> Result<JsValue, Fault> {
    let end = Promise::new(&mut |resolve, reject| {
        Reflect::set(&subject, &on_success.into(), &resolve).ok();
        Reflect::set(&subject, &on_failure.into(), &reject).ok();
    });
    match JsFuture::from(end).await {
        Ok(_) => Ok(field(&subject, "result")),
        Err(_) if field(&field(&subject, "error"), "name") == "QuotaExceededError" => {
            Err(Fault::Full)
        }
        Err(_) => Err(Fault::Unavailable),
    }
}

fn field(object: &JsValue, name: &str) -> JsValue {
    Reflect::get(object, &name.into()).unwrap_or_default()
}
