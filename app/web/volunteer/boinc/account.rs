//! A project's description of itself, and its calls for accounts.

use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};

use super::tags;
use crate::shared::link::Parameters;

pub const DOWN: &str = "the project is down for maintenance";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Project {
    /// Its front page, with the last `/`.
    pub address: String,
    pub name: String,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ProjectConfig {
    pub project: Project,
    pub terms: String,
    pub takes_new_accounts: bool,
    pub min_password_length: usize,
}

/// Why an address gives no [`ProjectConfig`].
pub enum Absence {
    NoProject,
    Down(String),
}

impl ProjectConfig {
    pub const SCRIPT: &str = "get_project_config.php";

    pub fn parse(address: &str, xml: &str) -> Result<Self, Absence> {
        let is_whole = xml.contains("</project_config>");
        if xml.contains("<error_num>") || !is_whole && xml.contains("<project_config>") {
            return Err(Absence::Down(DOWN.into()));
        } else if !is_whole {
            return Err(Absence::NoProject);
        }
        Ok(Self {
            project: Project {
                address: address.into(),
                name: tags::text(xml, "name"),
            },
            terms: tags::text(xml, "terms_of_use"),
            takes_new_accounts: !xml.contains("<account_creation_disabled"),
            min_password_length: tags::number(xml, "min_passwd_length").unwrap_or(6),
        })
    }
}

/// One of the project's scripts, and the field of its answer that is wanted.
pub struct Call {
    pub script: &'static str,
    pub query: Parameters,
    field: &'static str,
}

impl Call {
    /// Gives the account's key.
    pub fn look_up(email: &str, password: &str) -> Self {
        let email = email.trim().to_ascii_lowercase();
        let hash = format!("{:x}", Md5::digest(format!("{password}{email}")));
        Self {
            script: "lookup_account.php",
            query: vec![("email_addr".into(), email), ("passwd_hash".into(), hash)],
            field: "authenticator",
        }
    }

    /// Gives the new account's key. The user has accepted the project's terms.
    pub fn create(email: &str, password: &str, name: &str) -> Self {
        let mut call = Self::look_up(email, password);
        call.script = "create_account.php";
        call.query.extend([
            ("user_name".into(), name.trim().into()),
            ("consent_flag".into(), "1".into()),
            ("source".into(), "chirpless".into()),
        ]);
        call
    }

    /// Gives the weak key, which can fetch and report work, but cannot log in or change the account.
    pub fn weak_key(key: &str) -> Self {
        Self {
            script: "am_get_info.php",
            query: vec![("account_key".into(), key.into())],
            field: "weak_auth",
        }
    }

    pub fn answer(&self, xml: &str) -> Result<String, String> {
        let (value, script) = (tags::text(xml, self.field), self.script);
        Err(match tags::number(xml, "error_num") {
            None if !value.is_empty() => return Ok(value),
            None => format!("the answer of {script} is invalid. Try again later"),
            Some(-136) => "the project has no such account. Check what you typed".into(),
            Some(-137) => "this address or name is in use. Log in, or choose another".into(),
            Some(-183) => format!("{DOWN}. Try again later"),
            Some(-205) => "the project rejects this email address. Check what you typed".into(),
            Some(-206) => "the password is wrong. You can reset it on the project's website".into(),
            Some(_) => format!("the project says: {}", tags::text(xml, "error_msg")),
        })
    }
}

/// The account's number and the secret, of which a weak key consists.
pub fn weak_parts(key: &str) -> Option<(&str, &str)> {
    key.split_once('_')
}

/// Whether `key` has the form of an account key or a weak one.
pub fn is_key(key: &str) -> bool {
    let (account, secret) = weak_parts(key).unwrap_or(("0", key));
    account.parse::<u64>().is_ok()
        && secret.len() == 32
        && secret.chars().all(|digit| digit.is_ascii_hexdigit())
}

/// The address that a project's front page gives.
pub fn scheduler(html: &str) -> Option<String> {
    let linked = || {
        let (_, rest) = html.split_once(r#"<link rel="boinc_scheduler" href=""#)?;
        Some(rest.split_once('"')?.0.to_owned())
    };
    let older = tags::text(html, "scheduler");
    linked().or((!older.is_empty()).then_some(older))
}
