//! The section on what made the result: each step's command, version and inputs.

use super::Study;
use super::document::Document;
use crate::formats::Provenance;

impl Study<'_> {
    pub(super) fn record(&self, document: &mut Document) {
        let (request, header) = (&self.request, &self.request.table.comments);
        document.text("h2", "Record");
        document.text(
            "p",
            "These commands, run in order in the search’s folder on inputs with these checksums, reproduce this report.",
        );
        let first = Provenance::from_header(header, "");
        let merge = (first.as_ref()).and_then(|own| {
            own.command
                .split_first()
                .filter(|(name, _)| *name == "merge")
        });
        let words = |line: &str| Vec::from_iter(line.split(' ').map(str::to_owned));
        if let Some((_, args)) = merge {
            let folder = args
                .iter()
                .find(|arg| !arg.starts_with(['-', '@']))
                .cloned()
                .unwrap_or_default();
            let mut split = [
                words("chirpless split --units=1"),
                vec![format!("--out={folder}")],
            ]
            .concat();
            split.push(format!(
                "--unitBand={}",
                request.table.band_width().unwrap_or(1e5)
            ));
            split.extend(
                request
                    .table
                    .args()
                    .into_iter()
                    .filter(|arg| !arg.starts_with("--fnameout=")),
            );
            let run = [words("chirpless run"), vec![folder]].concat();
            document.text("h3", "Search, as a campaign");
            document.text(
                "p class=\"aside\"",
                "The number of units, and where they run, do not change the result.",
            );
            document.text(
                "pre",
                &format!("{}\n{}", shell_line(&split), shell_line(&run)),
            );
        } else if first.is_none() {
            document.text("h3", "Search, by another program");
            document.text(
                "pre",
                &shell_line(&[words("chirpless search"), request.table.args()].concat()),
            );
        }
        let follow_up = (self.follow_up.as_ref().map(|own| &own.kept.provenance))
            .filter(|own| !own.command.is_empty());
        let clustered = Provenance::from_header(header, "cluster ");
        let steps = [
            (
                if merge.is_some() { "Merge" } else { "Search" },
                first.as_ref(),
            ),
            (
                "Clustering",
                clustered.as_ref().or(request.clustered.as_ref()),
            ),
            ("Follow-up", follow_up),
            (
                "Upper limits",
                request.sensitivity.as_ref().map(|own| &own.provenance),
            ),
            (
                "Posterior",
                request.posterior.as_ref().map(|own| &own.provenance),
            ),
            ("This report", Some(&self.clustering.provenance)),
        ];
        for (name, step) in steps
            .into_iter()
            .filter_map(|(name, step)| Some((name, step?)))
        {
            document.text("h3", &format!("{name}, by chirpless {}", step.version));
            let mut words = [vec!["chirpless".to_owned()], step.command.clone()].concat();
            // A search's record leaves out the word.
            if name == "Search" {
                words.insert(1, "search".to_owned());
            }
            document.text("pre", &shell_line(&words));
            let inputs = step
                .inputs
                .iter()
                .map(|own| format!("{}  {}\n", own.checksum, own.name));
            document.folded(
                &format!("Checksums of its inputs ({})", step.inputs.len()),
                &String::from_iter(inputs),
            );
        }
        // A rerun recognises its own report by these lines.
        document.folded(
            "This report’s header",
            &self.clustering.provenance.lines().join("\n"),
        );
        document.folded("The result file’s header", &header.join("\n"));
    }
}

fn shell_line(words: &[String]) -> String {
    let is_plain = |word: &str| {
        word.chars()
            .all(|own| own.is_alphanumeric() || "-_=.,/:@+".contains(own))
    };
    let quoted = |word: &String| match is_plain(word) && !word.is_empty() {
        true => word.clone(),
        false => shlex::try_quote(word).unwrap_or_default().into_owned(),
    };
    Vec::from_iter(words.iter().map(quoted)).join(" ")
}
