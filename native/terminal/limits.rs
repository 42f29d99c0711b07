//! Upper limits as text.

use chirpless::internal::study::{BandLimit, Losses, Measured, Sensitivity};

use super::format::{quantity, with_error};

/// Prints the efficiency curve of a single band, each band's limits, and the overall figures.
pub fn print(outcome: &Sensitivity) {
    let (statistic, templates) = (&outcome.statistic, quantity(outcome.templates as f64));
    if !outcome.trials.is_empty() {
        outln!(
            "A signal is found if {statistic} passes its band's threshold in any of the {templates} templates around it,\n\
             no veto marks it, and the follow-up confirms it.\n"
        );
    }
    if outcome.bands.len() == 1 && !outcome.trials.is_empty() {
        print_efficiency(outcome);
    }
    let ellipticity = match outcome.distance {
        Some(_) => "    eps 90%    eps 95%",
        None => "",
    };
    outln!(
        "   from (Hz)     to (Hz)  threshold     h0 90%  error     h0 95%  error  depth{ellipticity}"
    );
    (outcome.bands.iter()).for_each(|band| print_band(band, outcome.distance.is_some()));
    outln!("");

    let row =
        |name: &str, text: Option<String>| outln!("{name:<23}{}", text.unwrap_or("none".into()));
    let (count, lost) = (outcome.trials.len(), Losses::of(&outcome.trials));
    let Losses {
        toplist,
        vetoes,
        follow_up,
    } = lost;
    let found = count - lost.total();
    row("Injections found", Some(format!("{found} of {count}")));
    row(
        "  lost at each stage",
        Some(format!(
            "toplist {toplist}, vetoes {vetoes}, follow-up {follow_up}"
        )),
    );
    let is_quiet = |band: &&BandLimit| band.mark.is_none();
    if let (quiet @ 1.., all @ 2..) = (
        outcome.bands.iter().filter(is_quiet).count(),
        outcome.bands.len(),
    ) {
        outln!("\nIn the {quiet} unmarked of {all} bands together:");
    }
    let strain = |h0| format!("{h0:.3e}");
    row("Noise", Some(format!("{:.3e} /sqrt(Hz)", outcome.noise)));
    row("Mean mismatch", outcome.mismatch.map(with_error));
    row("90% upper limit on h0", outcome.upper_limit.map(with_error));
    row(
        "95% upper limit on h0",
        outcome.upper_limit95.map(with_error),
    );
    row("Analytic estimate", outcome.analytic_limit.map(strain));
    row(
        "  with one template",
        outcome.one_template_limit.map(strain),
    );
    row(
        "Depth",
        outcome.depth.map(|depth| with_error(depth) + " /sqrt(Hz)"),
    );
}

fn print_efficiency(outcome: &Sensitivity) {
    outln!("        h0     found       efficiency  analytic   lost: toplist  vetoes  follow-up");
    for point in &outcome.efficiency {
        let found = format!("{}/{}", point.found, point.injected);
        let analytic = (point.analytic).map_or(String::new(), |share| format!("{share:.3}"));
        let (h0, Measured { value, error }) = (point.h0, point.share);
        let Losses {
            toplist,
            vetoes,
            follow_up,
        } = point.lost;
        outln!(
            "{h0:>10.3e}{found:>10}{value:>9.3} ± {error:.3}{analytic:>10}{toplist:>16}{vetoes:>8}{follow_up:>11}"
        );
    }
    outln!("");
}

fn print_band(band: &BandLimit, has_distance: bool) {
    let [low, high] = band.frequency;
    let mut line = format!("{low:>12.5}{high:>12.5}");
    if let (Some(threshold), Some(depth)) = (band.threshold, band.depth) {
        let cell = |own: Option<Measured>| {
            own.map_or("none".to_owned(), |own| format!("{:.3e}", own.value))
        };
        line += &format!("{threshold:>11.3}");
        for limit in [band.upper_limit, band.upper_limit95] {
            let error = limit.map(|own| format!("{:.1}%", 100.0 * own.error / own.value));
            line += &format!("{:>11}{:>7}", cell(limit), error.unwrap_or_default());
        }
        line += &format!("{:>7.1}", depth.value);
        if has_distance {
            line += &format!(
                "{:>11}{:>11}",
                cell(band.ellipticity),
                cell(band.ellipticity95)
            );
        }
    }
    match band.mark {
        Some(mark) => outln!("{line}  {}: {}", mark.name(), band.reason),
        None => outln!("{line}"),
    }
}
