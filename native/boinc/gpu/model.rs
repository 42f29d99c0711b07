//! GPUs' names, which each driver spells in its own way.

use std::collections::BTreeSet;

use chirpless::AdapterReport;

const FILLER: [&str; 8] = ["", "amd", "ati", "nvidia", "intel", "mesa", "series", "gpu"];

/// Whether an adapter, of this model, could be the card that is sought.
type Rule<'a> = &'a dyn Fn(&Model, &AdapterReport) -> bool;

/// The words of a name that tell one model from another.
#[derive(PartialEq, Eq)]
pub struct Model(BTreeSet<String>);

impl Model {
    pub fn new(name: &str) -> Self {
        let name = name.to_lowercase().replace("(tm)", " ").replace("(r)", " ");
        // What follows in brackets is the driver's.
        let model = name.split('(').next().unwrap_or_default();
        let words = model.split(|mark: char| !mark.is_alphanumeric());
        let telling = words.filter(|word| !FILLER.contains(word));
        Self(telling.map(str::to_owned).collect())
    }

    /// Words such as `6800` or `a770`, but no chip's code such as `gfx1030`.
    fn numbers(&self) -> impl Iterator<Item = &String> {
        let digits = |word: &str| word.bytes().filter(u8::is_ascii_digit).count();
        (self.0.iter()).filter(move |word| digits(word) >= 3 && !word.starts_with("gfx"))
    }

    fn has_number(&self) -> bool {
        self.numbers().next().is_some()
    }

    /// The adapters that best fit this name, or `None` if it is too vague to tell.
    pub fn namesakes<'a>(&self, adapters: &[&'a AdapterReport]) -> Option<Vec<&'a AdapterReport>> {
        // Integrated GPUs are called "Graphics", often with no more than that.
        let seems_integrated = self.0.contains("graphics");
        let rules: [Rule; 4] = [
            &|other, _| other == self,
            &|other, _| self.numbers().any(|number| other.0.contains(number)),
            &|other, adapter| {
                seems_integrated && adapter.integrated && !(self.has_number() && other.has_number())
            },
            // A driver that does not know a card's model gives only its family.
            &|other, adapter| self.has_number() && !other.has_number() && !adapter.integrated,
        ];
        let fitting = rules.iter().map(|fits| -> Vec<_> {
            let fits = |adapter: &&AdapterReport| fits(&Self::new(&adapter.name), adapter);
            adapters.iter().copied().filter(fits).collect()
        });
        let best = fitting.into_iter().find(|found| !found.is_empty());
        best.or_else(|| self.has_number().then(Vec::new))
    }
}
