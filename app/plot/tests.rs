use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;

fn ticks(scale: Scale, range: [f64; 2], most: usize) -> (String, String) {
    let axis = Axis::new("f", "Hz", scale, range);
    let ticks = axis.ticks(axis.ends(), most);
    let texts: Vec<_> = ticks.marks.into_iter().map(|mark| mark.1).collect();
    (texts.join(" "), ticks.title)
}

#[test]
fn ticks_are_round_and_short() {
    for (scale, range, texts, title) in [
        (Scale::Linear, [-0.1, 1.0], "0.0 0.5 1.0", "f (Hz)"),
        (
            Scale::Linear,
            [100.0, 100.03],
            "100.00 100.01 100.02 100.03",
            "f (Hz)",
        ),
        (Scale::Linear, [-2.2e-9, 1e-10], "−2 −1 0", "f (10⁻⁹ Hz)"),
        (
            Scale::Linear,
            [1_500.000_115, 1_500.000_145],
            "2 3 4",
            "f − 1500.0001 (10⁻⁵ Hz)",
        ),
        (Scale::Whole, [0.5, 2.5], "1 2", "f (Hz)"),
        (Scale::Log, [0.5, 2e12], "1 10⁴ 10⁸ 10¹²", "f (Hz)"),
        (Scale::Log, [3.0, 60.0], "5 10 20 50", "f (Hz)"),
        (Scale::Log, [9e-24, 2.1e-23], "1.0 1.5 2.0", "f (10⁻²³ Hz)"),
    ] {
        assert_eq!(ticks(scale, range, 4), (texts.to_owned(), title.to_owned()));
    }
}

#[test]
fn each_tick_reads_as_its_place_and_differs_from_the_next() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..2000 {
        let low = random.random_range(1.0..2000.0);
        let width = 10f64.powf(random.random_range(-2.0..3.0));
        let axis = Axis::new("f", "", Scale::Linear, [low, low + width]);
        let marks = axis.ticks(axis.range, 6).marks;
        assert!((2..=7).contains(&marks.len()), "{axis:?}");
        assert!(marks.windows(2).all(|pair| pair[0].1 != pair[1].1));
        for (place, text) in marks {
            assert!((text.parse::<f64>().unwrap() - place).abs() < 1e-6 * width);
        }
    }
}

fn scatter(points: Vec<[f64; 3]>) -> Figure {
    let axis = |at: usize| {
        let values: Vec<_> = points.iter().map(|point| point[at]).collect();
        Axis::over(["x", "y", "2F"][at], "", Scale::Linear, &values)
    };
    let mut figure = Figure::new("<b>", "", axis(0).padded(), axis(1).padded());
    figure.colour = Some(axis(2));
    figure.add("</text>&", Ink::Muted, Mark::Points(points));
    figure
}

#[test]
fn the_loudest_of_a_crowd_is_drawn_last_and_found() {
    let mut points = vec![[0.5, 0.5, 4.0]; 10_000];
    points[777][2] = 90.0;
    points.extend([[0.0, 0.0, 5.0], [1.0, 1.0, 6.0]]);
    let figure = scatter(points);
    let drawing = figure.draw(View::FILE);
    assert_eq!(drawing.targets.len(), 3);
    let found = drawing.nearest(drawing.frame.centre(), 5.0).unwrap();
    assert_eq!(found.index, 777);
    assert!(figure.describe(&found).unwrap().ends_with("2F 90.00"));
    let end = drawing
        .shapes
        .iter()
        .position(|shape| *shape == Shape::Unclip);
    let last = &drawing.shapes[end.unwrap() - 1];
    assert!(matches!(
        last,
        Shape::Stroke {
            ink: Ink::Level(63),
            ..
        }
    ));
}

#[test]
fn odd_data_and_sizes_give_finite_drawings() {
    let odd = [f64::NAN, f64::INFINITY, 0.0];
    for points in [vec![], vec![[1.0; 3]], vec![odd, [0.0; 3]]] {
        for size in [[0.0; 2], [40.0, 30.0], [300.0, 200.0]] {
            let svg = (scatter(points.clone()).draw(View { size, ..View::FILE })).to_svg(
                Theme::Dark,
                "",
                "",
            );
            assert!(!svg.contains("NaN") && !svg.contains("inf"), "{svg}");
        }
    }
}

#[test]
fn zooming_stays_inside_and_ends_at_home() {
    let home = Window([[10.0, 0.0], [0.0, 1.0]]);
    let corner = home.zoomed(2.0, [0.0, 1.0]);
    assert_eq!(corner, Window([[5.0, 0.0], [0.5, 1.0]]));
    assert_eq!(corner.moved([0.5, 0.5]).within(home), Some(corner));
    assert_eq!(corner.zoomed(0.3, [2.0, 0.7]).within(home), None);
}

#[test]
fn the_sky_keeps_areas_and_has_east_on_the_left() {
    assert!(sky::project(18.0, 0.0)[0] < 0.0);
    let area = |hours: f64, degrees: f64| {
        let [a, b, c] = [[0.0, 0.0], [1e-4, 0.0], [0.0, 1e-4]]
            .map(|step| sky::project(hours + step[0], degrees + step[1]));
        ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) / degrees.to_radians().cos()
    };
    assert!((area(2.0, -70.0) / area(12.0, 0.0) - 1.0).abs() < 1e-3);
}

#[cfg(feature = "native")]
#[test]
fn a_png_shows_the_heat_map_and_words_stay_text() {
    let mut figure = scatter(vec![[0.0; 3], [1.0; 3]]);
    let heat = Heat {
        x: [0.0, 1.0],
        y: [0.0, 1.0],
        columns: 2,
        values: vec![0.0, 1.0, f64::NAN, 0.5],
    };
    figure.add("", Ink::Text, Mark::Heat(heat));
    let drawing = figure.draw(View::FILE);
    let svg = drawing.to_svg(Theme::Light, "<b>", "<b>");
    assert!(!svg.contains("<b>") && svg.contains("&lt;/text&gt;&amp;"));
    let png = drawing.to_png(Theme::Light, "origin").unwrap();
    let image = resvg::tiny_skia::Pixmap::decode_png(&png).unwrap();
    let colour = |[x, y]: [f64; 2]| {
        let pixel = image.pixel(2 * x as u32, 2 * y as u32).unwrap();
        format!(
            "#{:02x}{:02x}{:02x}",
            pixel.red(),
            pixel.green(),
            pixel.blue()
        )
    };
    for (place, ink) in [
        ([0.7, 0.27], Ink::Level(63)),
        ([0.27, 0.27], Ink::Level(0)),
        ([0.27, 0.73], Ink::Paper),
    ] {
        assert_eq!(colour(drawing.frame.pixel(place)), Theme::Light.colour(ink));
    }
    let in_title = (16..60).flat_map(|x| (14..30).map(move |y| [f64::from(x), f64::from(y)]));
    assert!(in_title.map(colour).any(|colour| colour != "#ffffff"));
}

#[test]
fn a_magnified_sky_keeps_labels_for_both_coordinates() {
    let mut figure = scatter(vec![[12.0, 0.0, 1.0]]);
    (figure.whole_sky, figure.colour) = (true, None);
    for (factor, centre) in [
        (1.0, [0.0; 2]),
        (2.0, [0.0; 2]),
        (4.0, [0.9, 0.6]),
        (16.0, [-0.4, -0.5]),
    ] {
        let drawing = figure.draw(View {
            size: [420.0, 250.0],
            window: Some(figure.home().zoomed(factor, centre)),
            titled: false,
        });
        for unit in ['°', 'h'] {
            let is_label =
                |shape: &&Shape| matches!(shape, Shape::Text(text) if text.words.ends_with(unit));
            let labels = drawing.shapes.iter().filter(is_label).count();
            assert!((1..=12).contains(&labels), "{labels} in {unit} at {factor}");
        }
    }
}
