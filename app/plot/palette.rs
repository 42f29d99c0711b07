//! Colours by their role, for light and dark paper.

/// Steps of the colour scale.
pub(super) const LEVELS: u8 = 64;

/// What a colour is for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Ink {
    /// Titles, and the main curve.
    #[default]
    Text,
    /// Ticks, frames, and what is only expected.
    Muted,
    /// Grid lines.
    Grid,
    /// The background.
    Paper,
    /// What the reader should look for.
    Highlight,
    /// One of several things that are compared; the colours repeat after four.
    Series(usize),
    /// A pale form of the first series, for areas.
    Wash,
    /// A step of the colour scale.
    Level(u8),
}

/// The paper that a drawing is shown on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Theme {
    /// White.
    Light,
    /// Nearly black.
    Dark,
}

impl Theme {
    /// `ink` as a CSS colour.
    pub fn colour(self, ink: Ink) -> String {
        const SERIES: [[u32; 2]; 4] = [
            [0x0b7f88, 0x56cfd2],
            [0xb8407f, 0xf08fc0],
            [0x8f7400, 0xe3c84f],
            [0x4f5fd0, 0x9aa6ff],
        ];
        let choices = match ink {
            Ink::Text => [0x15232a, 0xe4ecee],
            Ink::Muted => [0x54666d, 0x9aadb3],
            Ink::Grid => [0xe1e7e8, 0x2b383d],
            Ink::Paper => [0xffffff, 0x161e21],
            Ink::Highlight => [0xd9480f, 0xff8a5c],
            Ink::Series(index) => SERIES[index % SERIES.len()],
            Ink::Wash => [0xa9d6d8, 0x24595e],
            Ink::Level(level) => [self.level(level); 2],
        };
        format!("#{:06x}", choices[self as usize])
    }

    /// The contrast with the paper grows steadily, so the loudest mark stands out, in grey print too.
    fn level(self, level: u8) -> u32 {
        let stops: [u32; 5] = match self {
            Self::Light => [0xbfdcd2, 0x6dbab6, 0x3585b0, 0x46439c, 0x43093f],
            Self::Dark => [0x2c4652, 0x2b7188, 0x35a79c, 0x9bd66b, 0xfff06a],
        };
        let along = 4.0 * f32::from(level) / f32::from(LEVELS - 1);
        let stop = (along as usize).min(3);
        let [from, to] = [stops[stop], stops[stop + 1]].map(u32::to_be_bytes);
        u32::from_be_bytes(std::array::from_fn(|channel| {
            let (from, to) = (f32::from(from[channel]), f32::from(to[channel]));
            (from + (to - from) * (along - stop as f32)).round() as u8
        }))
    }
}
