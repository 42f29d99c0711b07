//! The candidates' table. Only the rows in sight are in the document.

use std::sync::Arc;

use leptos::html::Div;
use leptos::prelude::*;
use web_sys::{HtmlInputElement, KeyboardEvent};

use super::filter::bounds;
use super::sheet::{Column, Sheet};
use crate::widgets::{live, react};

/// In pixels, as the style sheet has it.
const ROW_HEIGHT: usize = 32;
/// The same for the headings with their filters.
const HEAD_HEIGHT: usize = 68;
const ROWS_IN_SIGHT: usize = 10;
/// Rows above and below those in sight, for a fast scroll.
const SPARE_ROWS: usize = 10;
/// Browsers cannot scroll much further.
const MOST_ROWS: usize = 400_000;
/// In pixels: enough of a candidate's details to reach into their plots.
const DETAIL_ROOM: f64 = 300.0;
const HELP: &str = "Candidates. The up and down keys choose one.";
const FILTER_HELP: &str = "A filter is >5, <5, 5..6, or one number.";

#[derive(Clone, Copy)]
struct Table {
    sheet: StoredValue<Arc<Sheet>>,
    /// The chosen candidate's place in the toplist.
    chosen: RwSignal<Option<usize>>,
    /// The column to sort by, and whether it ascends.
    sorting: RwSignal<(usize, bool)>,
    /// For each column; `None` where its text makes no sense.
    filters: RwSignal<Vec<Option<[f64; 2]>>>,
    /// The sheet's rows that pass the filters, sorted.
    order: Memo<Vec<usize>>,
    first_row: RwSignal<usize>,
    scroller: NodeRef<Div>,
}

pub fn table(sheet: &Arc<Sheet>, chosen: RwSignal<Option<usize>>) -> AnyView {
    let sorting = RwSignal::new((0, true));
    let filters = RwSignal::new(vec![bounds(""); sheet.columns.len()]);
    let ordered = Arc::clone(sheet);
    let table = Table {
        sheet: StoredValue::new(Arc::clone(sheet)),
        chosen,
        sorting,
        filters,
        order: Memo::new(move |_| order(&ordered, sorting.get(), &filters.read())),
        first_row: RwSignal::new(0),
        scroller: NodeRef::new(),
    };
    react(move || table.reveal(chosen.get()));
    let columns = || sheet.columns.iter().enumerate();
    let headings: Vec<AnyView> = columns()
        .map(|(at, column)| table.heading(at, column))
        .collect();
    let entries: Vec<AnyView> = columns()
        .map(|(at, column)| table.filter(at, column))
        .collect();
    let total = sheet.rows.len();
    let summary = Signal::derive(move || match table.order.read().len() {
        _ if filters.read().contains(&None) => FILTER_HELP.to_owned(),
        1 if total == 1 => "1 in all. Click it to look into it.".to_owned(),
        count if count == total => format!("{total} in all. Click one to look into it."),
        count => format!("{count} of {total} shown."),
    });
    let row_count = Signal::derive(move || (table.order.read().len() + 2).to_string());
    view! {
        <div
            class="candidates"
            role="group"
            aria-label=HELP
            tabindex="0"
            node_ref=table.scroller
            on:scroll=move |_| table.follow_scroll()
            on:keydown=move |event| table.key(&event)
        >
            <table aria-rowcount=row_count>
                <thead><tr>{headings}</tr><tr>{entries}</tr></thead>
                <tbody>{live(move || table.rows())}</tbody>
            </table>
        </div>
        <p class="candidates-count" role="status">{summary}</p>
    }
    .into_any()
}

fn order(
    sheet: &Sheet,
    (column, ascends): (usize, bool),
    filters: &[Option<[f64; 2]>],
) -> Vec<usize> {
    let mut order: Vec<usize> = (0..sheet.rows.len()).collect();
    for (column, filter) in sheet.columns.iter().zip(filters) {
        if let Some([low, high]) = filter.filter(|ends| *ends != [f64::MIN, f64::MAX]) {
            order.retain(|row| (low..=high).contains(&sheet.rows[*row][column.at]));
        }
    }
    let sign = if ascends { 1.0 } else { -1.0 };
    let keys: Vec<f64> = (sheet
        .rows
        .iter()
        .map(|row| sign * row[sheet.columns[column].at]))
    .collect();
    order.sort_unstable_by(|&a, &b| keys[a].total_cmp(&keys[b]).then(a.cmp(&b)));
    order.truncate(MOST_ROWS);
    order
}

impl Table {
    fn heading(self, at: usize, column: &Column) -> AnyView {
        let direction = Signal::derive(move || match self.sorting.get() {
            (sorted, true) if sorted == at => "ascending".to_owned(),
            (sorted, false) if sorted == at => "descending".to_owned(),
            _ => "none".to_owned(),
        });
        // Of a statistic one wants the largest first.
        let ascends = at == 0 || column.label.contains('(') || column.heading == "marks";
        let sort = move |_| {
            let (sorted, ascended) = self.sorting.get();
            self.sorting
                .set((at, if sorted == at { !ascended } else { ascends }));
            self.scroll_to(0);
        };
        // A column that fitted only the rows in sight would change its width while they scroll.
        let sheet = self.sheet.get_value();
        let sample = sheet
            .rows
            .iter()
            .rev()
            .step_by(sheet.rows.len().div_ceil(40).max(1));
        let letters = sample
            .chain(sheet.rows.first())
            .map(|row| (column.text)(row[column.at]).chars().count());
        let width = format!("min-width:{}ch", letters.max().unwrap_or(0) + 4);
        view! {
            <th scope="col" aria-sort=direction style=width>
                <button type="button" title=column.heading.clone() on:click=sort>{column.label.clone()}</button>
            </th>
        }
        .into_any()
    }

    fn filter(self, at: usize, column: &Column) -> AnyView {
        let invalid = Signal::derive(move || self.filters.read()[at].is_none().to_string());
        let typed = move |event| {
            let text = event_target::<HtmlInputElement>(&event).value();
            self.filters.write()[at] = bounds(&text);
            self.scroll_to(0);
        };
        let label = format!("Filter {}", column.label);
        view! {
            <td><input aria-label=label placeholder="Filter" title=FILTER_HELP aria-invalid=invalid on:input=typed/></td>
        }
        .into_any()
    }

    fn rows(self) -> AnyView {
        let (sheet, order) = (self.sheet.get_value(), self.order.read());
        let start = self
            .first_row
            .get()
            .min(order.len())
            .saturating_sub(SPARE_ROWS);
        let end = order.len().min(start + ROWS_IN_SIGHT + 2 * SPARE_ROWS);
        let gap = |rows: usize| {
            let height = format!("height:{}px", rows * ROW_HEIGHT);
            view! { <tr aria-hidden="true" style=height></tr> }.into_any()
        };
        let mut rows = vec![gap(start)];
        rows.extend((start..end).map(|line| self.row(&sheet, order[line], line)));
        rows.push(gap(order.len() - end));
        rows.into_any()
    }

    fn row(self, sheet: &Sheet, row: usize, line: usize) -> AnyView {
        let place = sheet.place_of(row);
        let cell = |column: &Column| {
            view! { <td>{(column.text)(sheet.rows[row][column.at])}</td> }.into_any()
        };
        let cells: Vec<AnyView> = sheet.columns.iter().map(cell).collect();
        let current = (self.chosen.get() == Some(place)).to_string();
        let index = (line + 3).to_string();
        view! {
            <tr aria-rowindex=index aria-current=current on:click=move |_| self.pick(place)>{cells}</tr>
        }
        .into_any()
    }

    /// The details come below the table, which moves up if they would be out of sight.
    fn pick(self, place: usize) {
        self.chosen.set(Some(place));
        let Some(scroller) = self.scroller.get_untracked() else {
            return;
        };
        request_animation_frame(move || {
            let height = window().inner_height().ok().and_then(|it| it.as_f64());
            let frame = scroller.get_bounding_client_rect();
            if frame.top() > 0.0 && frame.bottom() + DETAIL_ROOM > height.unwrap_or(f64::MAX) {
                scroller.scroll_into_view();
            }
        });
    }

    fn follow_scroll(self) {
        let top = self
            .scroller
            .get()
            .map_or(0, |scroller| scroller.scroll_top());
        let first = top.max(0) as usize / ROW_HEIGHT;
        if first != self.first_row.get() {
            self.first_row.set(first);
        }
    }

    fn scroll_to(self, pixel: usize) {
        if let Some(scroller) = self.scroller.get_untracked() {
            scroller.set_scroll_top(pixel as i32);
        }
    }

    fn line_of(self, place: Option<usize>) -> Option<usize> {
        let (sheet, place) = (self.sheet.get_value(), place?);
        (self.order.read_untracked().iter()).position(|row| sheet.place_of(*row) == place)
    }

    fn reveal(self, place: Option<usize>) {
        if let (Some(line), Some(scroller)) = (self.line_of(place), self.scroller.get_untracked()) {
            let least = ((line + 1) * ROW_HEIGHT + HEAD_HEIGHT)
                .saturating_sub(scroller.client_height() as usize);
            self.scroll_to(
                (scroller.scroll_top().max(0) as usize)
                    .max(least)
                    .min(line * ROW_HEIGHT),
            );
        }
    }

    fn key(self, event: &KeyboardEvent) {
        let in_entry = event_target::<web_sys::Element>(event).tag_name() == "INPUT";
        let line = self.line_of(self.chosen.get());
        let wanted = match event.key().as_str() {
            _ if in_entry => return,
            "ArrowDown" => line.map_or(self.first_row.get(), |line| line + 1),
            "ArrowUp" => line.unwrap_or(0).saturating_sub(1),
            "PageDown" => line.unwrap_or(0) + ROWS_IN_SIGHT,
            "PageUp" => line.unwrap_or(0).saturating_sub(ROWS_IN_SIGHT),
            "Home" => 0,
            "End" => usize::MAX,
            _ => return,
        };
        event.prevent_default();
        let row = self
            .order
            .with(|order| order.get(wanted).or(order.last()).copied());
        self.chosen
            .set(row.map(|row| self.sheet.get_value().place_of(row)));
    }
}
