//! The browser's WebGPU adapter. wgpu passes on only its description, which most browsers leave empty.

use js_sys::{Object, Reflect};
use wasm_bindgen::prelude::*;

use crate::report::{Device, DeviceKind};

#[wasm_bindgen]
extern "C" {
    /// Throws where there is no `navigator.gpu`.
    #[wasm_bindgen(catch, js_namespace = ["navigator", "gpu"], js_name = requestAdapter)]
    async fn request_adapter(options: &Object) -> Result<JsValue, JsValue>;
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
    let info = field(&request_adapter(&options).await.ok()?, "info")?;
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
