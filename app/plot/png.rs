//! A drawing as PNG, with a font of its own so that it looks the same on every machine.

use resvg::tiny_skia;
use resvg::usvg::{self, FontData, FontKey};

use super::{Drawing, Theme};
use crate::{Error, Result};

/// Pixels of the image for each of the drawing, as sharp screens and print need.
const SCALE: f32 = 2.0;

struct DejaVu;

impl usvg::FontResolver for DejaVu {
    fn select_font(&self, _: &usvg::Font) -> Option<FontKey> {
        Some(FontKey(0))
    }

    fn select_fallback(&self, _: char, _: &usvg::Font, _: &[FontKey]) -> Option<FontKey> {
        None
    }

    fn load(&self, _: FontKey) -> Option<FontData> {
        Some(FontData::new(dejavu::sans::regular(), 0))
    }
}

impl Drawing {
    /// The bytes of a PNG file.
    pub fn to_png(&self, theme: Theme) -> Result<Vec<u8>> {
        let failed =
            |cause: &dyn std::fmt::Display| Error::input(format!("cannot draw a PNG: {cause}"));
        let resolvers = usvg::Resolvers {
            font: &DejaVu,
            ..usvg::Resolvers::default()
        };
        let svg = self.to_svg(theme, "", "");
        let tree = usvg::Tree::from_str(&svg, &usvg::Options::default(), &resolvers)
            .map_err(|error| failed(&error))?;
        let [width, height] = self.size.map(|size| (size as f32 * SCALE) as u32);
        let mut image =
            tiny_skia::Pixmap::new(width, height).ok_or_else(|| failed(&"it has no area"))?;
        let transform = tiny_skia::Transform::from_scale(SCALE, SCALE);
        resvg::render(&tree, transform, &mut image.as_mut());
        image.encode_png().map_err(|error| failed(&error))
    }
}
