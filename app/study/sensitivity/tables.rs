//! A campaign's outcome as CSV. The provenance fills the first cell of a last column.

use super::types::{BandLimit, BandMark, Efficiency, Losses, Sensitivity};
use crate::study::Measured;
use crate::study::csv::{csv_number, csv_table};

#[derive(Default)]
struct Row(Vec<(String, String)>);

impl Row {
    fn text(mut self, heading: &str, value: impl ToString) -> Self {
        self.0.push((heading.to_owned(), value.to_string()));
        self
    }

    fn number(self, heading: &str, value: impl Into<Option<f64>>) -> Self {
        self.text(heading, csv_number(value.into()))
    }

    fn measured(self, heading: &str, value: Option<Measured>) -> Self {
        self.number(heading, value.map(|own| own.value))
            .number(&format!("{heading}_error"), value.map(|own| own.error))
    }

    fn losses(self, lost: Losses) -> Self {
        self.text("lost_toplist", lost.toplist)
            .text("lost_vetoes", lost.vetoes)
            .text("lost_follow_up", lost.follow_up)
    }
}

impl Sensitivity {
    /// The efficiency curve. Every row repeats the overall limit and depth.
    pub fn to_csv(&self) -> String {
        let row = |point: &Efficiency| {
            Row::default()
                .number("h0", point.h0)
                .text("injected", point.injected)
                .text("found", point.found)
                .measured("efficiency", Some(point.share))
                .number("analytic", point.analytic)
                .measured("limit", self.upper_limit)
                .measured("depth", self.depth)
                .losses(point.lost)
        };
        csv_table(
            &mut self.efficiency.iter().map(|own| row(own).0),
            &self.provenance,
        )
    }

    /// The limits of each band.
    pub fn bands_to_csv(&self) -> String {
        let row = |band: &BandLimit| {
            Row::default()
                .number("freq_min", band.frequency[0])
                .number("freq_max", band.frequency[1])
                .measured("h0_90", band.upper_limit)
                .measured("h0_95", band.upper_limit95)
                .measured("depth_90", band.depth)
                .measured("depth_95", band.depth95)
                .measured("ellipticity_90", band.ellipticity)
                .measured("ellipticity_95", band.ellipticity95)
                .number("noise", band.noise)
                .number("threshold", band.threshold)
                .text("injected", band.injected)
                .losses(band.lost)
                .text("mark", band.mark.map_or("", BandMark::name))
                .text("reason", &band.reason)
        };
        csv_table(
            &mut self.bands.iter().map(|own| row(own).0),
            &self.provenance,
        )
    }
}
