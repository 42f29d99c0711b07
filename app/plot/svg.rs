//! A drawing as SVG.

use html_escape::encode_text;

use super::{Align, Drawing, Ink, Shape, Text, Theme};

impl Drawing {
    /// An SVG document, which may also stand inside HTML. `title` is what a screen reader says of it, and
    /// `origin` is kept as its metadata.
    pub fn to_svg(&self, theme: Theme, title: &str, origin: &str) -> String {
        let [width, height] = self.size;
        let mut svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" font-family=\"'DejaVu Sans',Verdana,sans-serif\" \
             stroke-linecap=\"round\" stroke-linejoin=\"round\">\n<title>{}</title>\n<metadata>{}</metadata>\n\
             <rect width=\"100%\" height=\"100%\" fill=\"{}\"/>\n",
            encode_text(title),
            encode_text(origin),
            theme.colour(Ink::Paper)
        );
        for shape in &self.shapes {
            svg += &self.element(shape, theme);
            svg.push('\n');
        }
        svg + "</svg>\n"
    }

    fn element(&self, shape: &Shape, theme: Theme) -> String {
        match shape {
            Shape::Fill(path, ink) => {
                format!("<path d=\"{path}\" fill=\"{}\"/>", theme.colour(*ink))
            }
            Shape::Stroke {
                path,
                ink,
                width,
                dashed,
            } => {
                let [dash, gap] = Self::DASHES;
                let dashes = dashed.then(|| format!(" stroke-dasharray=\"{dash} {gap}\""));
                format!(
                    "<path d=\"{path}\" fill=\"none\" stroke=\"{}\" stroke-width=\"{width:.1}\"{}/>",
                    theme.colour(*ink),
                    dashes.unwrap_or_default()
                )
            }
            Shape::Text(text) => text_element(text, theme),
            // An inner viewport clips without an id, which would clash between the figures of a page.
            Shape::Clip => {
                let ([[x, _], [_, y]], [width, height]) = (self.frame.edges, self.frame.size());
                format!(
                    "<svg x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" \
                     viewBox=\"{x} {y} {width} {height}\">"
                )
            }
            Shape::Unclip => "</svg>".to_owned(),
        }
    }
}

fn text_element(text: &Text, theme: Theme) -> String {
    let anchor = match text.align {
        Align::Start => "start",
        Align::Middle => "middle",
        Align::End => "end",
    };
    let outline = text.outlined.then(|| {
        let (paper, width) = (theme.colour(Ink::Paper), Drawing::OUTLINE);
        format!(" stroke=\"{paper}\" stroke-width=\"{width}\" paint-order=\"stroke\"")
    });
    format!(
        "<text transform=\"translate({:.1} {:.1}){}\" font-size=\"{:.1}\" text-anchor=\"{anchor}\" \
         fill=\"{}\"{}>{}</text>",
        text.at[0],
        text.at[1],
        if text.upwards { " rotate(-90)" } else { "" },
        text.size,
        theme.colour(text.ink),
        outline.unwrap_or_default(),
        encode_text(&text.words)
    )
}
