//! The browser's WebGPU adapter. wgpu passes on only its description, which most browsers leave empty.

use js_sys::{Object, Promise, Reflect};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use crate::report::{Device, DeviceKind};

#[wasm_bindgen]
extern "C" {
    /// Throws where there is no `navigator.gpu`, which an `async` import would not catch.
    #[wasm_bindgen(catch, js_namespace = ["navigator", "gpu"], js_name = requestAdapter)]
    fn request_adapter(options: &Object) -> Result<Promise, JsValue>;
}

/// The adapter that a search would get, if there is one.
pub async fn adapter() -> Option<Device> {
    let field = |object: &JsValue, name: &str| Reflect::get(object, &name.into()).ok();
    let options = Object::new();
    Reflect::set(
        &options,
        &"powerPreference".into(),
        &"high-performance".into(),
    )
    .ok()?;
    let adapter = JsFuture::from(request_adapter(&options).ok()?).await;
    let info = field(&adapter.ok()?, "info")?;
    let text = |name: &str| {
        field(&info, name)?
            .as_string()
            .filter(|text| !text.is_empty())
    };
    let maker: Vec<String> = ["vendor", "architecture"]
        .into_iter()
        .filter_map(text)
        .collect();
    let name = text("description")
        .or_else(|| (!maker.is_empty()).then(|| maker.join(" ")))
        .unwrap_or_else(|| "WebGPU adapter".into());
    let is_software = field(&info, "isFallbackAdapter").is_some_and(|flag| flag.is_truthy());
    let kind = if is_software {
        DeviceKind::SoftwareGpu
    } else {
        DeviceKind::Gpu
    };
    Some(Device { name, kind })
}
