//! Terms, explained where they appear.

use leptos::html::Span;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, MouseEvent};

/// The width of a note, with its margins, as the style sheet has it.
const NOTE_WIDTH: f64 = 316.0;

/// Each entry's names, separated by `|` and in the singular, and its explanation.
const GLOSSARY: &[(&str, &str)] = &[
    (
        "pulsar|neutron star",
        "The collapsed core of a star, 20 km across, that spins up to hundreds of times a second. If it is not symmetric about its axis, it emits gravitational waves.",
    ),
    (
        "continuous wave|continuous gravitational wave|gravitational wave",
        "A gravitational wave that lasts for years at nearly constant frequency. It is so weak that detecting it takes months of data, added up in phase.",
    ),
    (
        "supernova remnant|directed search|directed",
        "A supernova leaves a cloud of gas, and often a young neutron star at a known position. A directed search covers only that position, so it can try many more spin-downs.",
    ),
    (
        "all-sky|all-sky search",
        "A search for sources at unknown positions, over a grid of points on the sky.",
    ),
    (
        "detector",
        "A laser interferometer that measures gravitational waves: H1 and L1 are LIGO in Hanford and Livingston, V1 is Virgo, and K1 is KAGRA.",
    ),
    (
        "noise|noise spectrum|spectrum",
        "What a detector records without a signal, from ground motion, heat and the laser light. Its spectrum gives its amplitude at each frequency.",
    ),
    (
        "strain|h0|strength",
        "The fraction by which a wave stretches space. 10⁻²⁵ is the size of an atom over 7,000 times the distance to the Sun.",
    ),
    (
        "frequency",
        "Cycles of the wave per second. For a deformed star it is twice the spin frequency.",
    ),
    (
        "spin-down|f1dot",
        "How fast the frequency changes, in Hz per second. It is negative for a star that slows as it loses energy.",
    ),
    (
        "sky position|sky point|sky grid|right ascension|declination",
        "Right ascension (α) and declination (δ) are longitude and latitude on the sky. The Doppler shift from the Earth’s motion differs for each direction, so each is searched separately.",
    ),
    (
        "template",
        "A trial signal, with a frequency, a spin-down and a sky position. A search compares millions of them with the data.",
    ),
    (
        "2F|F-statistic|mean 2F",
        "How well a template fits the data. Noise alone gives 4 on average, and a signal adds its power to that. Mean 2F is the average over the segments.",
    ),
    (
        "noise threshold",
        "The mean 2F that Gaussian noise exceeds in one search of a hundred. It rises with the number of templates.",
    ),
    (
        "segment|segment list",
        "A stretch of data, hours or days long, that is analysed coherently. Summing over segments needs far fewer templates than one coherent search of all the data.",
    ),
    (
        "coherent|fully coherent",
        "Tracking the wave’s phase through the data. It is the most sensitive method, but the template must match very closely.",
    ),
    (
        "SFT",
        "Short Fourier transform: the spectrum of a piece of one detector’s data, usually half an hour long. Searches read their data in this form.",
    ),
    (
        "line|detector line",
        "A narrow disturbance from the detector itself, such as its electronics. It raises 2F as a signal does, but usually in only one detector.",
    ),
    (
        "line-robust statistic|line-robust|BSGL",
        "The odds of a signal against both noise and a line. It is high only if the detectors together fit better than any one alone.",
    ),
    (
        "number count",
        "The number of segments in which a template’s 2F passes a threshold.",
    ),
    (
        "toplist|candidate",
        "The best templates of a search are its candidates, and their ranked list is its toplist. Most of them are noise.",
    ),
    (
        "cluster|clustering",
        "A signal or a line raises 2F in many neighbouring templates. Clustering keeps the loudest of each such group.",
    ),
    (
        "veto|vetoes",
        "A test that rejects a candidate as instrumental, for example because only one detector sees it.",
    ),
    (
        "follow-up",
        "A search around one candidate with increasingly long segments. A signal’s 2F grows with their length, and that of noise does not.",
    ),
    (
        "upper limit",
        "The strain above which a search would have found most signals, usually 90% of them. It is the result of a search that finds nothing.",
    ),
    (
        "mismatch",
        "The fraction of a signal’s power that is lost because no template fits it exactly.",
    ),
    (
        "depth",
        "The noise amplitude divided by the strain at which a search finds 90% of signals. A deeper search finds weaker signals.",
    ),
    (
        "reference time",
        "The time at which a template’s frequency and spin-downs are given.",
    ),
    (
        "checkpoint",
        "A saved state from which an interrupted search resumes.",
    ),
    (
        "WebGPU",
        "The browser’s interface for computing on the graphics card, which searches far faster than the processor.",
    ),
];

/// `name` as a button that opens its glossary entry. Without an entry it is plain text.
pub fn term(name: &'static str) -> AnyView {
    let singular = name.strip_suffix('s').unwrap_or(name);
    let is_named = |it: &str| it.eq_ignore_ascii_case(singular) || it.eq_ignore_ascii_case(name);
    let matches = |names: &str| names.split('|').any(is_named);
    let Some(&(_, explanation)) = GLOSSARY.iter().find(|entry| matches(entry.0)) else {
        return name.into_any();
    };
    let note = NodeRef::<Span>::new();
    // The browser opens and closes the note itself; this runs first, and ties it to the button without an id.
    let prepare = move |event: MouseEvent| {
        let (Some(note), Some(button)) = (note.get(), event.current_target()) else {
            return;
        };
        js_sys::Reflect::set(&button, &"popoverTargetElement".into(), &note).ok();
        let word = Element::get_bounding_client_rect(button.unchecked_ref());
        let page_width = document()
            .document_element()
            .map_or(0, |it| it.client_width());
        let left = word.left().min(f64::from(page_width) - NOTE_WIDTH).max(8.0);
        let [x, y] = [window().scroll_x(), window().scroll_y()].map(Result::unwrap_or_default);
        let place = format!("left:{}px;top:{}px", x + left, y + word.bottom() + 6.0);
        web_sys::HtmlElement::style(&note).set_css_text(&place);
    };
    view! {
        <button type="button" class="term" on:click=prepare>{name}</button>
        <span class="term-note" popover="auto" role="note" node_ref=note>{explanation}</span>
    }
    .into_any()
}
