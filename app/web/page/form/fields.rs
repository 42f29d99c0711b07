//! Which flags have a field of their own, and how each is shown.

use super::draft::Draft;

/// A value of a flag, and its name in a menu. The first is the flag's default.
pub type Choices = &'static [(&'static str, &'static str)];

#[derive(Clone, Copy)]
pub struct Field {
    pub flag: &'static str,
    pub label: &'static str,
    pub unit: &'static str,
    /// What applies while the field is empty.
    pub default: &'static str,
    pub hint: &'static str,
    pub choices: Choices,
    pub is_wide: bool,
    /// Whether to show the field. It is also shown whenever its flag is set.
    pub applies: fn(&Draft) -> bool,
}

impl Field {
    pub const fn new(
        flag: &'static str,
        label: &'static str,
        unit: &'static str,
        default: &'static str,
    ) -> Self {
        Self {
            flag,
            label,
            unit,
            default,
            hint: "",
            choices: &[],
            is_wide: false,
            applies: |_| true,
        }
    }

    pub const fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }

    const fn menu(flag: &'static str, label: &'static str, choices: Choices) -> Self {
        Self {
            choices,
            ..Self::new(flag, label, "", "")
        }
    }

    const fn wide(self) -> Self {
        Self {
            is_wide: true,
            ..self
        }
    }

    const fn when(self, applies: fn(&Draft) -> bool) -> Self {
        Self { applies, ..self }
    }
}

fn is_line_robust(draft: &Draft) -> bool {
    draft.is_on("computeBSGL")
}

const SKY_GRIDS: Choices = &[
    ("2", "Region, spaced by the metric"),
    ("1", "Region, evenly spaced"),
    ("0", "Region, fixed steps in α and δ"),
    ("", "One point"),
    ("3", "Points from a file"),
];
const METHODS: Choices = &[("DemodBest", "Demodulation"), ("ResampBest", "Resampling")];
const RANKINGS: Choices = &[
    ("0", "Mean 2F"),
    ("1", "Number count"),
    ("2", "BSGL"),
    ("3", "Two lists: 2F, BSGL"),
    ("4", "BSGLtL"),
    ("5", "BtSGLtL"),
    ("6", "Three lists: BSGL, BSGLtL, BtSGLtL"),
    ("7", "Three lists: 2F, BSGLtL, BtSGLtL"),
];

pub struct Group {
    pub title: &'static str,
    pub about: &'static str,
    pub fields: &'static [Field],
}

#[rustfmt::skip]
pub const GROUPS: &[Group] = &[
    Group { title: "Data and segments", about: "Each [segment] is searched coherently, and the results are summed.", fields: &[
        Field::new("DataFiles1", "SFT files", "", "*.sft").wide(),
        Field::new("segmentList", "Segment list", "", "none").hint("Give a file, or a segment length."),
        Field::new("tStack", "Segment length", "s", ""),
        Field::new("nStacksMax", "Maximum segments", "", "1"),
    ]},
    Group { title: "Frequency and spin-down", about: "There is a [template] at each step of [frequency] and [spin-down]. The values apply at the [reference time].", fields: &[
        Field::new("Freq", "Lowest frequency", "Hz", "100"),
        Field::new("FreqBand", "Frequency range", "Hz", "0"),
        Field::new("dFreq", "Frequency step", "Hz", ""),
        Field::new("f1dot", "Lowest spin-down", "Hz/s", "0"),
        Field::new("f1dotBand", "Spin-down range", "Hz/s", "0"),
        Field::new("df1dot", "Spin-down step", "Hz/s", ""),
        Field::new("f2dot", "Lowest 2nd spin-down", "Hz/s²", "0"),
        Field::new("f2dotBand", "2nd spin-down range", "Hz/s²", "0"),
        Field::new("df2dot", "2nd spin-down step", "Hz/s²", ""),
        Field::new("refTime", "Reference time", "", "middle of the data").hint("GPS seconds, or a UTC date and time."),
        Field::new("gammaRefine", "Refinement", "", "automatic").hint("Fine points per spin-down step."),
        Field::new("gamma2Refine", "2nd refinement", "", "automatic").hint("Fine points per 2nd spin-down step.").when(|draft| draft.has("f2dotBand")),
    ]},
    Group { title: "Sky", about: "α is [right ascension] and δ is [declination], both J2000.", fields: &[
        Field::menu("gridType1", "Sky grid", SKY_GRIDS),
        Field::new("skyGridFile", "Sky grid file", "", ""),
        Field::new("mismatch1", "Mismatch", "", "0.3")
            .hint("The largest loss of power between sky points, and between orbits."),
        Field::new("dAlpha", "Step in α", "rad", "0.001"),
        Field::new("dDelta", "Step in δ", "rad", "0.001"),
        Field::new("skyRegion", "Point or region", "rad", "").wide()
            .hint("A point is (α,δ). A region is three or more points, or allsky."),
    ]},
    Group { title: "Statistics and results", about: "[2F] measures the fit to a signal. [BSGL] and its variants also test whether a [line] in one detector fits better.", fields: &[
        Field::menu("SortToplist", "Rank by", RANKINGS),
        Field::new("nCand1", "Candidates to keep", "", "10"),
        Field::menu("FstatMethod", "Method for 2F", METHODS).hint("Resampling is faster for wide ranges."),
        Field::new("recalcToplistStats", "Recalculate each candidate’s statistics at its exact parameters", "", "").wide(),
        Field::new("computeBSGL", "Compute the line-robust statistic BSGL", "", "").wide(),
        Field::new("getMaxFperSeg", "Compute BSGLtL and BtSGLtL, for transient lines", "", "").wide().when(is_line_robust),
        Field::new("Fstar0sc", "Transition scale F*", "", "0").when(is_line_robust),
        Field::new("oLGX", "Odds of a line", "", "1/detectors").hint("One per detector, separated by commas.").when(is_line_robust),
        Field::new("fnameout", "Result file", "", "HS_GCT.out"),
    ]},
];

fn own_field(flag: &str) -> Option<&'static Field> {
    let mut fields = GROUPS.iter().flat_map(|group| group.fields);
    fields.find(|field| field.flag == flag)
}

pub fn has_field(flag: &str) -> bool {
    own_field(flag).is_some()
}

pub fn label(flag: &'static str) -> &'static str {
    own_field(flag).map_or(flag, |field| field.label)
}
