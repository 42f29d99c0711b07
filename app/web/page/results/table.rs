//! The candidates' table. Only the visible rows are in the document.

use std::sync::Arc;

use leptos::html::Div;
use leptos::prelude::*;
use web_sys::KeyboardEvent;

use super::filter::{FILTER_HELP, Filter, csv};
use super::order::order;
use super::rows::{Column, Rows};
use crate::page::plot::{Selection, save_blob};
use crate::shared::task::{Task, spawn};
use crate::shared::widgets::{Button, effect, live, maybe, phrase};

/// In pixels, as the style sheet has it.
const ROW_HEIGHT: usize = 32;
/// The same for the headings with their filters.
const HEAD_HEIGHT: usize = 68;
const VISIBLE_ROWS: usize = 10;
/// Rows above and below the visible ones, for a fast scroll.
const SPARE_ROWS: usize = 10;
/// Browsers cannot scroll much further.
const MAX_ROWS: usize = 400_000;
/// In pixels: enough of a candidate's details to reach into their plots.
const DETAIL_ROOM: f64 = 300.0;
const HELP: &str = "Candidates. The up and down keys choose one.";

#[derive(Clone, Copy)]
struct Table {
    data: StoredValue<Arc<Rows>>,
    selected: Selection,
    /// The column to sort by, and whether it ascends.
    sorting: RwSignal<(usize, bool)>,
    /// For each column; `None` where its text is invalid.
    filters: RwSignal<Vec<Option<Filter>>>,
    /// The first of the rows that pass the filters, sorted.
    order: RwSignal<Vec<usize>>,
    first_row: RwSignal<usize>,
    scroller: NodeRef<Div>,
}

pub fn view(data: &Arc<Rows>, selected: Selection) -> AnyView {
    let sorting = RwSignal::new((0, true));
    let filters = RwSignal::new(vec![Some(Filter::All); data.columns.len()]);
    let table = Table {
        data: StoredValue::new(Arc::clone(data)),
        selected,
        sorting,
        filters,
        order: RwSignal::default(),
        first_row: RwSignal::new(0),
        scroller: NodeRef::new(),
    };
    // How many rows pass, once that is known.
    let (passing, task) = (RwSignal::new(None), Task::default());
    effect(move || {
        let (data, sorting, filters) = (table.data.get_value(), sorting.get(), filters.get());
        passing.set(None);
        task.start(async move {
            let mut order = order(&data, sorting, &filters).await;
            passing.set(Some(order.len()));
            order.truncate(MAX_ROWS);
            table.order.set(order);
        });
    });
    let is_filled = Memo::new(move |_| !table.order.read().is_empty());
    effect(move || {
        let index = selected.get().filter(|_| is_filled.get());
        request_animation_frame(move || table.reveal(index));
    });
    let columns = || data.columns.iter().enumerate();
    let headings = Vec::from_iter(columns().map(|(at, column)| table.heading(at, column)));
    let entries = Vec::from_iter(columns().map(|(at, column)| table.filter(at, column)));
    let total = data.len();
    let summary = Signal::derive(move || match passing.get() {
        _ if filters.read().contains(&None) => FILTER_HELP.to_owned(),
        None => "Sorting…".to_owned(),
        Some(count) if count > MAX_ROWS => format!(
            "{count} of {total} pass, and the first {MAX_ROWS} are listed. Sort or filter to reach the others."
        ),
        Some(1) if total == 1 => "1 in all. Select it for details.".to_owned(),
        Some(count) if count == total => format!("{total} in all. Select one for details."),
        Some(count) => format!("{count} of {total} shown."),
    });
    let row_count = Signal::derive(move || (table.order.read().len() + 2).to_string());
    view! {
        <div class="candidates" role="group" aria-label=HELP tabindex="0" node_ref=table.scroller
            on:scroll=move |_| table.follow_scroll() on:keydown=move |event| table.key(&event)>
            <table aria-rowcount=row_count>
                <thead><tr>{headings}</tr><tr>{entries}</tr></thead>
                <tbody>{live(move || table.rows())}</tbody>
            </table>
        </div>
        <div class="row apart"><p class="candidates-count" role="status">{summary}</p>{table.export()}</div>
    }
    .into_any()
}

impl Table {
    fn heading(self, at: usize, column: &Column) -> AnyView {
        let direction = phrase(move || match self.sorting.get() {
            (sorted, true) if sorted == at => "ascending",
            (sorted, false) if sorted == at => "descending",
            _ => "none",
        });
        // A statistic sorts with the largest first.
        let ascends = at == 0 || column.label.contains('(') || column.has_words();
        let sort = move |_| {
            let (sorted, ascended) = self.sorting.get();
            let ascends = if sorted == at { !ascended } else { ascends };
            self.sorting.set((at, ascends));
            self.scroll_to(0);
        };
        // A column that fitted only the visible rows would change its width while they scroll.
        let data = self.data.get_value();
        let sample = (0..data.len())
            .rev()
            .step_by(data.len().div_ceil(40).max(1));
        let sample = sample.chain((0..data.len()).take(1));
        let letters = sample.map(|row| data.text(row, column).chars().count());
        let width = format!("min-width:{}ch", letters.max().unwrap_or(0) + 4);
        view! {
            <th scope="col" aria-sort=direction prop:style=width>
                <button type="button" title=column.heading.clone() on:click=sort>{column.label.clone()}</button>
            </th>
        }
        .into_any()
    }

    fn filter(self, at: usize, column: &Column) -> AnyView {
        let invalid = Signal::derive(move || self.filters.read()[at].is_none().to_string());
        let typed = move |event| {
            let (text, data) = (event_target_value(&event), self.data.get_value());
            self.filters.write()[at] = Filter::parse(&text, &data.columns[at]);
            self.scroll_to(0);
        };
        let label = format!("Filter {}", column.label);
        view! {
            <td><input aria-label=label placeholder="Filter" title=FILTER_HELP aria-invalid=invalid on:input=typed/></td>
        }
        .into_any()
    }

    /// Offers the rows that pass the filters, also those beyond the table's end.
    fn export(self) -> AnyView {
        let save = move || {
            let (sorting, filters) = (self.sorting.get_untracked(), self.filters.get_untracked());
            let data = self.data.get_value();
            spawn(async move {
                let order = order(&data, sorting, &filters).await;
                save_blob("filtered.csv", &csv(&data, &order).await);
            });
        };
        maybe(move || {
            let filters = self.filters.read();
            let is_set =
                !filters.contains(&None) && filters.iter().any(|it| *it != Some(Filter::All));
            is_set.then(|| {
                view! { <Button label="Download filtered.csv" class="quiet" on_press=save/> }
                    .into_any()
            })
        })
    }

    fn rows(self) -> AnyView {
        let (data, order) = (self.data.get_value(), self.order.read());
        let first = self.first_row.get().min(order.len());
        let start = first.saturating_sub(SPARE_ROWS);
        let end = order.len().min(start + VISIBLE_ROWS + 2 * SPARE_ROWS);
        let gap = |rows: usize| {
            let height = format!("height:{}px", rows * ROW_HEIGHT);
            view! { <tr aria-hidden="true" prop:style=height></tr> }.into_any()
        };
        let mut rows = vec![gap(start)];
        rows.extend((start..end).map(|line| self.row(&data, order[line], line)));
        rows.push(gap(order.len() - end));
        rows.into_any()
    }

    fn row(self, data: &Rows, row: usize, line: usize) -> AnyView {
        let index = data.index_of(row);
        let cell = |column: &Column| view! { <td>{data.text(row, column)}</td> }.into_any();
        let cells: Vec<AnyView> = data.columns.iter().map(cell).collect();
        let current = (self.selected.get() == Some(index)).to_string();
        let row_index = (line + 3).to_string();
        view! {
            <tr aria-rowindex=row_index aria-current=current on:click=move |_| self.pick(index)>{cells}</tr>
        }
        .into_any()
    }

    /// The details come below the table, which moves up if they would be out of sight.
    fn pick(self, index: usize) {
        self.selected.set(Some(index));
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
        let first = self.scroll_top() / ROW_HEIGHT;
        if first != self.first_row.get() {
            self.first_row.set(first);
        }
    }

    fn scroll_top(self) -> usize {
        let scroller = self.scroller.get_untracked();
        scroller.map_or(0, |it| it.scroll_top().max(0) as usize)
    }

    fn scroll_to(self, pixel: usize) {
        if let Some(scroller) = self.scroller.get_untracked() {
            scroller.set_scroll_top(pixel as i32);
        }
    }

    fn line_of(self, index: Option<usize>) -> Option<usize> {
        let (data, index) = (self.data.try_get_value()?, index?);
        (self.order.read_untracked().iter()).position(|row| data.index_of(*row) == index)
    }

    fn reveal(self, index: Option<usize>) {
        if let Some(line) = self.line_of(index)
            && let Some(scroller) = self.scroller.get_untracked()
        {
            let bottom = (line + 1) * ROW_HEIGHT + HEAD_HEIGHT;
            let least = bottom.saturating_sub(scroller.client_height() as usize);
            self.scroll_to(self.scroll_top().max(least).min(line * ROW_HEIGHT));
        }
    }

    fn key(self, event: &KeyboardEvent) {
        let in_entry = event_target::<web_sys::Element>(event).tag_name() == "INPUT";
        let line = self.line_of(self.selected.get());
        let wanted = match event.key().as_str() {
            _ if in_entry => return,
            "ArrowDown" => line.map_or(self.first_row.get(), |line| line + 1),
            "ArrowUp" => line.unwrap_or(0).saturating_sub(1),
            "PageDown" => line.unwrap_or(0) + VISIBLE_ROWS,
            "PageUp" => line.unwrap_or(0).saturating_sub(VISIBLE_ROWS),
            "Home" => 0,
            "End" => usize::MAX,
            _ => return,
        };
        event.prevent_default();
        let (data, order) = (self.data.get_value(), self.order.read_untracked());
        let row = order.get(wanted).or(order.last());
        self.selected.set(row.map(|row| data.index_of(*row)));
    }
}
