//! The report's HTML. All text passes through here, and is escaped.

use html_escape::encode_text;

use crate::plot::{Figure, Theme, View};

const STYLE: &str = include_str!("report.css");
const FIGURE: View = View {
    size: [470.0, 290.0],
    window: None,
    titled: false,
};

/// A row of a table, and whether it should stand out.
pub(super) type Row = (Vec<String>, bool);

pub(super) struct Document {
    title: String,
    body: String,
    figures: Vec<(String, Figure)>,
}

fn element(tag: &str, text: &str) -> String {
    let name = tag.split(' ').next().unwrap_or(tag);
    format!("<{tag}>{}</{name}>", encode_text(text))
}

impl Document {
    pub fn new(title: &str) -> Self {
        Self {
            title: element("title", title),
            body: element("h1", title),
            figures: Vec::new(),
        }
    }

    /// `tag` may have attributes.
    pub fn text(&mut self, tag: &'static str, text: &str) {
        self.body += &element(tag, text);
        self.body.push('\n');
    }

    pub fn facts(&mut self, facts: &[(&str, String)]) {
        let item = |(name, value): &(&str, String)| {
            format!(
                "<div>{}{}</div>\n",
                element("dt", name),
                element("dd", value)
            )
        };
        self.body += &format!(
            "<dl>\n{}</dl>\n",
            facts.iter().map(item).collect::<String>()
        );
    }

    /// With `ends_in_words`, the last column is set as text and not as numbers.
    pub fn table(&mut self, headings: &[String], rows: &[Row], ends_in_words: bool) {
        let cells = |tag: &str, texts: &[String]| -> String {
            texts.iter().map(|text| element(tag, text)).collect()
        };
        let row = |(texts, stands_out): &Row| {
            let class = if *stands_out {
                " class=\"notable\""
            } else {
                ""
            };
            format!("<tr{class}>{}</tr>\n", cells("td", texts))
        };
        self.body += &format!(
            "<div class=\"table{}\" tabindex=\"0\"><table>\n<thead><tr>{}</tr></thead>\n<tbody>\n{}</tbody></table></div>\n",
            if ends_in_words { " worded" } else { "" },
            cells("th scope=\"col\"", headings),
            rows.iter().map(row).collect::<String>()
        );
    }

    /// `prefix` distinguishes their files from those of other figures with the same titles.
    pub fn figures(&mut self, prefix: &str, figures: Vec<Figure>) {
        self.body += "<div class=\"figures\">\n";
        for figure in figures {
            self.body += &format!(
                "<figure>{}{}{}</figure>\n",
                element("b", &figure.title),
                figure.draw(FIGURE).to_svg(Theme::Light, &figure.title, ""),
                element("figcaption", &figure.caption)
            );
            self.figures
                .push((format!("{prefix}{}", figure.file_stem()), figure));
        }
        self.body += "</div>\n";
    }

    /// A picture of the page's whole width.
    pub fn drawing(&mut self, svg: &str, caption: &str) {
        self.body += &format!("<figure>{svg}{}</figure>\n", element("figcaption", caption));
    }

    /// Long text that is shown on request.
    pub fn folded(&mut self, summary: &str, text: &str) {
        self.fold(summary, |document| document.text("pre", text));
    }

    /// What `write` adds is shown on request.
    pub fn fold(&mut self, summary: &str, write: impl FnOnce(&mut Self)) {
        self.body += &format!("<details>{}", element("summary", summary));
        write(self);
        self.body += "</details>\n";
    }

    pub fn finish(self) -> (String, Vec<(String, Figure)>) {
        let Self {
            title,
            body,
            figures,
        } = self;
        let html = format!(
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <link rel=\"icon\" href=\"data:,\">\n{title}\n<style>\n{STYLE}</style>\n</head>\n\
             <body><main>\n{body}</main></body>\n</html>\n"
        );
        (html, figures)
    }
}
