//! For `#[serde(with)]` on what the demo never sends or receives. It keeps the code for that out of a first visit.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub const IS_DEMO: bool = matches!(env!("CARGO_CRATE_NAME").as_bytes(), b"page");

pub fn serialize<T: Serialize, S: Serializer>(value: &T, serializer: S) -> Result<S::Ok, S::Error> {
    match IS_DEMO {
        true => unreachable!("the demo has no such job"),
        false => value.serialize(serializer),
    }
}

pub fn deserialize<'a, T: Deserialize<'a>, D: Deserializer<'a>>(source: D) -> Result<T, D::Error> {
    match IS_DEMO {
        true => unreachable!("the demo has no such job"),
        false => T::deserialize(source),
    }
}
