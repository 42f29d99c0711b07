//! BOINC, written from a description of its protocols.
//!
//! [`app`] is what any project's application does in a slot. [`einstein`] turns Einstein@Home's
//! command lines into its jobs. [`volunteer`] works on a client's data folder from outside.

pub mod app;
pub mod einstein;
mod gpu;
mod tags;
pub mod volunteer;
mod words;
