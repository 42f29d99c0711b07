//! The volunteers' page: it works for a BOINC project, or through a campaign's folder.
//!
//! It is a separate program, so that a visit to the main page does not download it.

mod protocol;
mod shared;
mod volunteer {
    pub mod boinc;
    pub mod bytes;
    pub mod campaign;
    pub mod fetch;
    pub mod fields;
    pub mod focus;
    pub mod shell;
    pub mod store;
    pub mod unit;
}

fn main() {
    chirpless::internal::link_everything();
    console_error_panic_hook::set_once();
    leptos::mount::mount_to_body(volunteer::shell::shell);
}
