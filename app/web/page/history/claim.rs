//! Which tab has a run (Web Locks). The browser frees a claim when its tab closes or crashes, and does not freeze a
//! background tab that holds one.

use js_sys::{Array, Function, Object, Promise, Reflect};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::AbortSignal;

const PREFIX: &str = "chirpless-run-";
/// A tab that has just ended a run still has its record to save.
const PATIENCE_MS: u32 = 2000;

#[wasm_bindgen]
extern "C" {
    /// Throws where there is no `navigator.locks`, as without HTTPS.
    #[wasm_bindgen(catch, js_namespace = ["navigator", "locks"])]
    fn request(name: &str, options: &Object, on_grant: &JsValue) -> Result<Request, JsValue>;
    #[wasm_bindgen(catch, js_namespace = ["navigator", "locks"])]
    fn query() -> Result<Promise, JsValue>;

    type Request;
    #[wasm_bindgen(method, js_name = "catch")]
    fn on_refusal(this: &Request, listener: &Function);
}

/// Lasts until it is dropped.
pub struct Claim {
    release: Function,
}

impl Claim {
    /// `None` if another tab has the run. Where the browser has no locks, every claim is granted.
    pub async fn take(id: &str) -> Option<Self> {
        let mut release = None;
        let released = Promise::new(&mut |resolve, _| release = Some(resolve));
        let claim = Self { release: release? };
        let options = Object::new();
        let patience = AbortSignal::timeout_with_u32(PATIENCE_MS);
        Reflect::set(&options, &"signal".into(), &patience).ok()?;
        let answer = Promise::new(&mut |answer, refused| {
            let released = released.clone();
            let hold = Closure::once_into_js(move || {
                answer.call0(&JsValue::NULL).ok();
                released
            });
            match request(&format!("{PREFIX}{id}"), &options, &hold) {
                Ok(request) => request.on_refusal(&refused),
                Err(error) => drop(refused.call1(&JsValue::NULL, &error)),
            }
        });
        let is_taken = JsFuture::from(answer).await.is_err() && patience.aborted();
        (!is_taken).then_some(claim)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.release.call0(&JsValue::NULL).ok();
    }
}

/// The runs that some tab has, this one included.
pub async fn claimed() -> Vec<String> {
    let held = async { Reflect::get(&JsFuture::from(query()?).await?, &"held".into()) }.await;
    let id = |lock: JsValue| {
        let name = Reflect::get(&lock, &"name".into()).ok()?.as_string()?;
        Some(name.strip_prefix(PREFIX)?.to_owned())
    };
    let locks = held.map_or_else(|_| Array::new(), JsCast::unchecked_into);
    locks.iter().filter_map(id).collect()
}
