//! A finished search: its verdict, downloads and candidates.

use gloo::file::{Blob, ObjectUrl};
use leptos::prelude::*;

use crate::quantities;
use crate::report::{Candidate, Results, Template};
use crate::status::{Facts, Warnings};

#[component]
pub fn ResultsView(results: Results) -> impl IntoView {
    let (title, verdict) = match results.found {
        Some(true) => (
            "Pulsar found",
            Some("The best candidate is the hidden pulsar."),
        ),
        Some(false) => (
            "Pulsar missed",
            Some("The best candidate is not the hidden pulsar."),
        ),
        None => ("Search finished", None),
    };
    let table = candidate_table(&results);
    view! {
        <div class="heading">
            <h2 class:success=results.found != Some(false)>{title}</h2>
            <ul class="downloads" aria-label="Downloads">
                {results.files.iter().map(|(name, text)| download(name, text)).collect_view()}
            </ul>
        </div>
        {verdict.map(|verdict| view! {
            <p>{verdict}" Mean 2F says how well a template fits; in noise it averages 4."</p>
        })}
        <Facts
            device=results.device
            templates=quantities::count(results.templates)
            rate=quantities::count(results.templates / results.seconds.max(1e-3))
            time=("Search time", quantities::duration(results.seconds))
        />
        <Warnings warnings=results.warnings/>
        {table}
    }
}

fn download(path: &str, text: &str) -> impl IntoView + use<> {
    let name = path.rsplit('/').next().unwrap_or(path).to_owned();
    // Browsers add ".txt" to the name of a text type.
    let url = ObjectUrl::from(Blob::new_with_options(
        text,
        Some("application/octet-stream"),
    ));
    let address = url.to_string();
    // The address stays valid for as long as this view does.
    StoredValue::new_local(url);
    view! {
        <li>
            <a class="button" href=address download=name.clone()>
                <span class="name">"Download "{name.clone()}</span>
                <span class="hint">{quantities::bytes(text.len() as u64)}</span>
            </a>
        </li>
    }
}

/// A heading, and the text under it for a template or a candidate.
type Column<T> = (String, fn(&T) -> String);

fn template_columns(candidates: &[Candidate]) -> Vec<Column<Template>> {
    let mut columns: Vec<Column<Template>> = vec![
        ("Frequency (Hz)".into(), |template| {
            format!("{:.7}", template.frequency)
        }),
        ("α (rad)".into(), |template| {
            format!("{:.4}", template.alpha)
        }),
        ("δ (rad)".into(), |template| {
            format!("{:.4}", template.delta)
        }),
        ("f1dot (Hz/s)".into(), |template| {
            quantities::scientific(template.f1dot)
        }),
    ];
    if candidates
        .iter()
        .any(|candidate| candidate.template.f2dot != 0.0)
    {
        columns.push(("f2dot (Hz/s²)".into(), |template| {
            quantities::scientific(template.f2dot)
        }));
    }
    if candidates
        .iter()
        .any(|candidate| candidate.template.f3dot != 0.0)
    {
        columns.push(("f3dot (Hz/s³)".into(), |template| {
            quantities::scientific(template.f3dot)
        }));
    }
    columns
}

fn score_columns(results: &Results) -> Vec<Column<Candidate>> {
    let mut columns: Vec<Column<Candidate>> = Vec::new();
    if results.statistic.starts_with('B') {
        columns.push((format!("log₁₀ {}", results.statistic), |candidate| {
            format!("{:.2}", candidate.value)
        }));
    }
    columns.push(("Mean 2F".into(), |candidate| {
        format!("{:.2}", candidate.two_f)
    }));
    if results
        .candidates
        .iter()
        .any(|candidate| candidate.recalculated_two_f.is_some())
    {
        columns.push(("Recalculated 2F".into(), |candidate| {
            candidate
                .recalculated_two_f
                .map(|two_f| format!("{two_f:.2}"))
                .unwrap_or_default()
        }));
    }
    columns.push(("Count".into(), |candidate| {
        candidate.number_count.to_string()
    }));
    columns
}

fn candidate_table(results: &Results) -> AnyView {
    if results.candidates.is_empty() {
        return view! { <p>"The search kept no candidates."</p> }.into_any();
    }
    let (places, scores) = (
        template_columns(&results.candidates),
        score_columns(results),
    );
    let row = |label: String, template: &Template, candidate: Option<&Candidate>| {
        let place = places.iter().map(|(_, text)| text(template));
        let score = scores
            .iter()
            .map(|(_, text)| candidate.map(text).unwrap_or_default());
        let cells = place
            .chain(score)
            .map(|text| view! { <td>{text}</td> })
            .collect_view();
        view! { <tr class:injection=candidate.is_none()><th scope="row">{label}</th>{cells}</tr> }
    };
    let injection = results
        .injection
        .map(|template| row("Hidden".into(), &template, None));
    let ranked = (1..)
        .zip(&results.candidates)
        .map(|(rank, candidate): (u32, _)| {
            row(rank.to_string(), &candidate.template, Some(candidate))
        })
        .collect_view();
    let headings = (places.iter().map(|column| &column.0))
        .chain(scores.iter().map(|column| &column.0))
        .map(|heading| view! { <th scope="col">{heading.clone()}</th> })
        .collect_view();
    let statistic = match results.statistic.as_str() {
        "2F" => "mean 2F",
        "nc" => "number count",
        other => other,
    };
    view! {
        <h3 id="table-title">{format!("Best candidates by {statistic}")}</h3>
        <div class="table" role="region" aria-labelledby="table-title" tabindex="0">
            <table>
                <thead><tr><th scope="col">"Rank"</th>{headings}</tr></thead>
                <tbody>{injection}{ranked}</tbody>
            </table>
        </div>
    }
    .into_any()
}
