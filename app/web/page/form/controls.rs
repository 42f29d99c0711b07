//! The form's fields, each with its unit and its check.

use chirpless::internal::formats::is_embedded_ephemeris;
use chirpless::internal::lalsuite::SEARCH_FLAGS;
use chirpless::internal::lalsuite::options::{Flag, Kind};
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement};

use super::draft::{Draft, flag};
use super::fields::{Field, GROUPS, has_field};
use super::{Form, paths};
use crate::page::widgets::{explanation, reveal};
use crate::protocol::Failure;
use crate::shared::widgets::{Button, group, hint, live, maybe};

const OTHER_FLAGS: &str =
    "You can add any other flag of HierarchSearchGCT or chirpless. Clear its value to unset it.";

pub fn view(form: Form) -> AnyView {
    let resolved = Memo::new(move |_| form.resolved());
    let mut parts = Vec::new();
    for group in GROUPS {
        let fields = group.fields.iter().map(|it| field(form, resolved, *it));
        parts.push(fieldset(group.title, group.about, fields.collect()));
    }
    let added = Memo::new(move |_| {
        let names = other_flags().map(|flag| flag.name);
        Vec::from_iter(names.filter(|name| form.draft.read().lists(name)))
    });
    let other_fields = live(move || {
        let plain = |flag: &Flag| Field::new(flag.name, flag.name, "", "").hint(flag.help);
        let flags = added.get().into_iter().filter_map(flag);
        Vec::from_iter(flags.map(|flag| field(form, resolved, plain(flag)))).into_any()
    });
    let others = vec![other_fields, flag_adder(form)];
    parts.push(fieldset("Other flags", OTHER_FLAGS, others));
    view! { <div class="stack" on:focusout=move |_| form.end_typing()>{parts}</div> }.into_any()
}

fn other_flags() -> impl Iterator<Item = &'static Flag> {
    SEARCH_FLAGS.iter().filter(|flag| !has_field(flag.name))
}

fn fieldset(title: &'static str, about: &'static str, fields: Vec<AnyView>) -> AnyView {
    view! {
        <div class="group">
            <fieldset class="stack"><legend>{title}</legend>{explanation(about)}{group("fields", fields)}</fieldset>
        </div>
    }
    .into_any()
}

fn id(flag: &str) -> String {
    format!("flag-{flag}")
}

/// The flag whose field `element` is.
pub fn flag_in(element: &Element) -> Option<&'static Flag> {
    flag(element.id().strip_prefix("flag-")?)
}

pub fn focus_on(flag: &str) {
    let id = id(flag);
    let find = move || document().get_element_by_id(&id);
    request_animation_frame(move || reveal(find().map(JsCast::unchecked_into::<HtmlElement>)));
}

/// The flag whose field shows a failure: the first of its flags that the form displays, or else the one for its file.
pub fn flag_of(form: Form, failure: &Failure) -> Option<&'static str> {
    let mut names = failure.flags.iter().filter_map(|it| Some(flag(it)?.name));
    let named = names.find(|name| has_field(name) || form.draft.read().lists(name));
    named.or_else(|| Some(paths::flag_naming(&form.resolved(), failure.file.as_ref()?)))
}

/// What the search makes of a field's text, where that is not plain to see.
fn remark(field: Field, draft: &Draft, resolved: &Draft) -> String {
    let (name, hint) = (field.flag, field.hint);
    match resolved.text(name).trim() {
        _ if draft.ignores(name) => "This sky grid does not use it.".into(),
        found if is_embedded_ephemeris(found) => "This is the built-in ephemeris.".into(),
        found if found != draft.text(name).trim() => format!("Among your files: {found}"),
        _ if name != "skyRegion" || draft.sky_grid().is_empty() => hint.into(),
        "" => format!("While this is empty, the whole sky is searched. {hint}"),
        _ if draft.has_one_sky_point() => format!("Only this point is searched. {hint}"),
        _ => hint.into(),
    }
}

fn field(form: Form, resolved: Memo<Draft>, field: Field) -> AnyView {
    let name = field.flag;
    let problem: Signal<String> = Signal::from(Memo::new(move |_| {
        let (draft, failure) = (form.draft.read(), form.failure.get());
        let failure = failure.filter(|it| flag_of(form, it) == Some(name));
        (draft.problem(name).map(String::from))
            .or_else(|| paths::missing(&draft, name, &form.files.read().inputs))
            .or(failure.map(|it| it.message))
            .unwrap_or_default()
    }));
    let remark = Signal::derive(move || remark(field, &form.draft.read(), &resolved.read()));
    let is_hidden = Signal::derive(move || {
        let draft = form.draft.read();
        (!(field.applies)(&draft) || draft.ignores(name))
            && !draft.lists(name)
            && problem.read().is_empty()
    });
    let control = match flag(name).map(|flag| flag.kind) {
        Some(Kind::Bool) if has_field(name) => checkbox(form, field),
        _ if field.choices.is_empty() => {
            let text = Memo::new(move |_| form.draft.read().text(name).to_owned());
            let on_input = Callback::new(move |text: String| form.type_in(name, &text));
            text_input(field, text.into(), problem, on_input)
        }
        _ => vec![caption(field), menu(form, field)].into_any(),
    };
    framed(field, control, problem, remark, is_hidden)
}

/// A control, with its error and a remark below.
pub fn framed(
    field: Field,
    control: AnyView,
    problem: Signal<String>,
    remark: Signal<String>,
    is_hidden: Signal<bool>,
) -> AnyView {
    view! {
        <div class=if field.is_wide { "field wide" } else { "field" } hidden=is_hidden>
            {control}
            <div id=format!("about-{}", field.flag)><p class="problem">{problem}</p>{hint(remark)}</div>
        </div>
    }
    .into_any()
}

fn caption(field: Field) -> AnyView {
    let flag = match field.flag.strip_prefix("plan-") {
        None if field.label == field.flag => "",
        planner_flag => planner_flag.unwrap_or(field.flag),
    };
    view! { <div class="caption"><label for=id(field.flag)>{field.label}</label><code>{flag}</code></div> }.into_any()
}

pub fn text_input(
    field: Field,
    text: Signal<String>,
    problem: Signal<String>,
    on_input: Callback<String>,
) -> AnyView {
    let name = field.flag;
    let is_invalid = Signal::derive(move || (!problem.read().is_empty()).to_string());
    view! {
        {caption(field)}
        <div class="entry">
            <input type="text" id=id(name) placeholder=field.default spellcheck="false" autocapitalize="off"
                autocomplete="off" aria-describedby=format!("unit-{name} about-{name}") aria-invalid=is_invalid
                prop:value=text on:input=move |event| on_input.run(event_target_value(&event))/>
            <span class="unit" id=format!("unit-{name}")>{field.unit}</span>
        </div>
    }
    .into_any()
}

fn checkbox(form: Form, Field { flag, label, .. }: Field) -> AnyView {
    let toggle = move |event| {
        let is_on = event_target_checked(&event);
        choose(form, flag, if is_on { "true" } else { "false" });
    };
    let is_on = Signal::derive(move || form.draft.read().is_on(flag));
    view! { <label class="tick"><input type="checkbox" id=id(flag) prop:checked=is_on on:change=toggle/>{label}</label> }.into_any()
}

fn option(value: &str, text: &str, is_selected: Signal<bool>) -> AnyView {
    view! { <option value=value.to_owned() prop:selected=is_selected>{text.to_owned()}</option> }
        .into_any()
}

fn menu(form: Form, Field { flag, choices, .. }: Field) -> AnyView {
    let chosen = Memo::new(move |_| {
        let draft = form.draft.read();
        String::from(match draft.text(flag).trim() {
            _ if flag == "gridType1" => draft.sky_grid(),
            "" => choices[0].0,
            text => text,
        })
    });
    let listed =
        |&(value, text)| option(value, text, Signal::derive(move || chosen.get() == value));
    // A config file may set a value that the menu lacks.
    let unlisted = maybe(move || {
        let value = chosen.get();
        (choices.iter().all(|it| it.0 != value)).then(|| option(&value, &value, true.into()))
    });
    let options = Vec::from_iter(choices.iter().map(listed).chain([unlisted]));
    let choose = move |event| choose(form, flag, &event_target_value(&event));
    view! { <select id=id(flag) on:change=choose>{options}</select> }.into_any()
}

/// A ranking turns on the statistics that it needs.
fn choose(form: Form, name: &'static str, value: &str) {
    let mut draft = form.draft.get_untracked();
    draft.set(name, value);
    for (needed, from) in [("computeBSGL", 2), ("getMaxFperSeg", 4)] {
        if name == "SortToplist" && value.parse().is_ok_and(|ranking: i32| ranking >= from) {
            draft.set(needed, "true");
        }
    }
    form.edit(name, draft);
}

fn flag_adder(form: Form) -> AnyView {
    let option = |it: &Flag| option(it.name, &format!("{}: {}", it.name, it.help), false.into());
    let menu = NodeRef::<leptos::html::Select>::new();
    let add = move || {
        let name = menu.get_untracked().map_or(String::new(), |it| it.value());
        let mut draft = form.draft.get_untracked();
        if !draft.lists(&name) {
            let is_switch = flag(&name).is_some_and(|flag| flag.kind == Kind::Bool);
            draft.set(&name, if is_switch { "true" } else { "" });
            form.fill(draft, &format!("The flag {name} was added."), Vec::new());
        }
        focus_on(&name);
    };
    view! {
        <div class="field wide adder">
            <select aria-label="Flag to add" node_ref=menu>{Vec::from_iter(other_flags().map(option))}</select>
            <Button label="Add the flag" on_press=add/>
        </div>
    }
    .into_any()
}
