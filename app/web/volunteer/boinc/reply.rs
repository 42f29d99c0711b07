//! What the scheduler and the upload handler answer.

use serde::{Deserialize, Serialize};

use super::{APPLICATION, tags};

/// Turns an address that the project gives into one that may be used, or says why not.
pub type Permit<'a> = &'a dyn Fn(&str) -> Result<String, String>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub name: String,
    /// Its name in the flags.
    pub open_name: String,
    pub address: String,
    pub bytes: u64,
    pub md5: String,
    /// Whether later units may need it.
    pub is_sticky: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Output {
    pub name: String,
    pub is_gzipped: bool,
    pub address: String,
    pub most_bytes: u64,
    /// The project's permission to upload it. Empty if the project asks for none.
    pub signature: String,
}

/// All that is taken from a work unit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub args: Vec<String>,
    pub inputs: Vec<Input>,
    pub output: Output,
    pub deadline: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Credit {
    pub user: String,
    pub credit: f64,
    pub host_credit: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    /// The address that it came from.
    pub scheduler: String,
    pub host: Option<u64>,
    pub credit: Option<Credit>,
    pub min_delay: Option<f64>,
    pub max_delay: Option<f64>,
    pub is_down: bool,
    pub messages: Vec<String>,
    /// Each task's name, and its work or why it is refused.
    pub tasks: Vec<(String, Result<Assignment, String>)>,
    pub acknowledged: Vec<String>,
    pub aborted: Vec<String>,
    pub aborted_unless_started: Vec<String>,
    pub obsolete_files: Vec<String>,
}

impl Reply {
    pub fn parse(scheduler: String, text: &str, permit: Permit) -> Result<Self, String> {
        let xml = tags::first(text, "scheduler_reply");
        if xml.is_empty() {
            return Err("the scheduler's answer is incomplete or invalid".into());
        }
        let name = |element: &str| tags::text(element, "name");
        let names = |tag| tags::all(xml, tag).into_iter().map(name).collect();
        let task = |result| (name(result), assignment(xml, result, permit));
        let files = tags::all(xml, "delete_file_info").into_iter();
        Ok(Self {
            scheduler,
            host: tags::number(xml, "hostid"),
            credit: tags::number(xml, "user_total_credit").map(|credit| Credit {
                user: repair_utf8(tags::text(xml, "user_name")),
                credit,
                host_credit: tags::number(xml, "host_total_credit").unwrap_or(0.0),
            }),
            min_delay: tags::number(xml, "request_delay"),
            max_delay: tags::number(xml, "next_rpc_delay"),
            is_down: xml.contains("<project_is_down"),
            messages: xml.split("<message ").skip(1).filter_map(message).collect(),
            tasks: tags::all(xml, "result").into_iter().map(task).collect(),
            acknowledged: names("result_ack"),
            aborted: names("result_abort"),
            aborted_unless_started: names("result_abort_if_not_started"),
            obsolete_files: files.map(|file| file.trim().to_owned()).collect(),
        })
    }
}

/// The scheduler escapes each byte of a UTF-8 character as if it were a character.
fn repair_utf8(text: String) -> String {
    let bytes: Option<Vec<u8>> = text.chars().map(|char| char.try_into().ok()).collect();
    (bytes.and_then(|bytes| String::from_utf8(bytes).ok())).unwrap_or(text)
}

/// What follows `<message `. Phrases that a client may translate are marked `_("so")`.
fn message(rest: &str) -> Option<String> {
    let text = rest.split_once('>')?.1.split_once("</message>")?.0.trim();
    Some(match text.contains("_(\"") {
        true => text.replace("_(\"", "").replace("\")", ""),
        false => text.into(),
    })
}

fn named<'a>(xml: &'a str, tag: &str, name: &str) -> Result<&'a str, String> {
    let mut elements = tags::all(xml, tag).into_iter();
    (elements.find(|element| tags::text(element, "name") == name))
        .ok_or(format!("the scheduler did not describe {name}"))
}

fn is_set(xml: &str, flag: &str) -> bool {
    xml.contains(&format!("<{flag}/>")) || tags::number(xml, flag) == Some(1)
}

fn size(file: &str, tag: &str) -> Result<u64, String> {
    (tags::number::<f64>(file, tag).map(|bytes| bytes as u64))
        .ok_or(format!("{} has no {tag}", tags::text(file, "name")))
}

/// The first of a file's addresses that may be used.
fn address(file: &str, permit: Permit) -> Result<String, String> {
    let given = ["url", "download_url", "upload_url"].map(|tag| tags::all(file, tag));
    let check = |address| permit(&html_escape::decode_html_entities(address));
    (given.concat().into_iter().map(check).reduce(Result::or))
        .unwrap_or(Err(format!("{} has no address", tags::text(file, "name"))))
}

fn assignment(xml: &str, result: &str, permit: Permit) -> Result<Assignment, String> {
    let unit = named(xml, "workunit", &tags::text(result, "wu_name"))?;
    let application = tags::text(unit, "app_name");
    if application != APPLICATION {
        return Err(format!(
            "it is for '{application}', and this page runs only {APPLICATION}"
        ));
    }
    let [link] = tags::all(result, "file_ref")[..] else {
        return Err("it does not ask for exactly one result file".into());
    };
    let inputs = tags::all(unit, "file_ref").into_iter();
    Ok(Assignment {
        args: shlex::split(&tags::text(unit, "command_line"))
            .ok_or("its command line has an open quote")?,
        inputs: (inputs.map(|link| input(xml, link, permit))).collect::<Result<_, _>>()?,
        output: output(xml, link, permit)?,
        deadline: tags::number(result, "report_deadline").ok_or("it has no deadline")?,
    })
}

fn input(xml: &str, link: &str, permit: Permit) -> Result<Input, String> {
    let name = tags::text(link, "file_name");
    let file = named(xml, "file_info", &name)?;
    if is_set(file, "executable") || is_set(link, "main_program") {
        return Err(format!(
            "{name} is a program, and this page runs no downloaded programs"
        ));
    }
    let md5 = tags::text(file, "md5_cksum").to_ascii_lowercase();
    if md5.is_empty() {
        return Err(format!("{name} has no checksum"));
    }
    let open_name = Some(tags::text(link, "open_name")).filter(|name| !name.is_empty());
    Ok(Input {
        open_name: open_name.unwrap_or(name.clone()),
        name,
        address: address(file, permit)?,
        bytes: size(file, "nbytes")?,
        md5,
        is_sticky: is_set(file, "sticky"),
    })
}

fn output(xml: &str, link: &str, permit: Permit) -> Result<Output, String> {
    let name = tags::text(link, "file_name");
    let file = named(xml, "file_info", &name)?;
    Ok(Output {
        name,
        is_gzipped: tags::text(link, "open_name").ends_with(".gz"),
        address: address(file, permit)?,
        most_bytes: size(file, "max_nbytes")?,
        signature: tags::text(file, "xml_signature"),
    })
}

pub enum UploadReply {
    Stored,
    TryAgain(String),
    Refused(String),
}

impl UploadReply {
    pub fn parse(text: &str) -> Self {
        let xml = tags::first(text, "data_server_reply");
        let message = format!("the project says: {}", tags::text(xml, "message"));
        match tags::number::<i32>(xml, "status") {
            Some(0) => Self::Stored,
            Some(1..) => Self::TryAgain(message),
            Some(_) => Self::Refused(message),
            None => Self::TryAgain("the upload handler's answer is invalid".into()),
        }
    }
}
