//! Texts that outlast a reload of this tab. Where the browser keeps none, they are empty.

use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = sessionStorage, js_name = getItem)]
    fn get_item(key: &str) -> Result<Option<String>, JsValue>;
    #[wasm_bindgen(catch, js_namespace = sessionStorage, js_name = setItem)]
    fn set_item(key: &str, text: &str) -> Result<(), JsValue>;
}

pub fn read(key: &str) -> String {
    get_item(key).ok().flatten().unwrap_or_default()
}

pub fn write(key: &str, text: &str) {
    _ = set_item(key, text);
}
