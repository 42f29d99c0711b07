//! Matches paths on the user's disk to the page's files, whose full paths a browser does not reveal.

use chirpless::internal::formats::{is_embedded_ephemeris, unquoted};

use super::Input;
use super::draft::Draft;

/// The flags that name files.
const FILE_FLAGS: [&str; 6] = [
    "DataFiles1",
    "segmentList",
    "skyGridFile",
    "ephemEarth",
    "ephemSun",
    "injectionSources",
];
const WILDCARDS: [char; 3] = ['*', '?', '['];

/// The folder with its last `/`, and the name.
pub fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

fn separator(flag: &str) -> &'static str {
    if flag == "injectionSources" { "," } else { ";" }
}

/// The paths in a field, each after its prefix `list:`, if it has that.
fn paths<'a>(draft: &'a Draft, flag: &str) -> Vec<(&'static str, &'a str)> {
    let text = draft.text(flag).trim();
    if !FILE_FLAGS.contains(&flag) || text.contains('{') {
        return Vec::new();
    }
    let parts = text.split(separator(flag)).map(unquoted);
    let prefixed = |part: &'a str| {
        part.strip_prefix("list:")
            .map_or(("", part), |it| ("list:", it))
    };
    parts
        .filter(|part| !part.is_empty())
        .map(prefixed)
        .collect()
}

/// `draft` with each path replaced by the page's name for that file.
pub fn resolve_all(draft: &Draft, inputs: &[Input]) -> Draft {
    let mut resolved = draft.clone();
    for flag in FILE_FLAGS {
        let mut parts: Vec<String> = Vec::new();
        for (prefix, path) in paths(draft, flag) {
            let part = prefix.to_owned() + &locate(flag, path, inputs).unwrap_or(path.into());
            if !parts.contains(&part) {
                parts.push(part);
            }
        }
        if !parts.is_empty() {
            resolved.set(flag, &parts.join(separator(flag)));
        }
    }
    resolved
}

/// Why a file that the field names cannot be found. Wildcards are left to the search's own check.
pub fn missing(draft: &Draft, flag: &str, inputs: &[Input]) -> Option<String> {
    let mut paths = paths(draft, flag).into_iter().map(|(_, path)| path);
    paths.find_map(|path| {
        locate(flag, path, inputs)
            .err()
            .filter(|_| !path.contains(WILDCARDS))
    })
}

/// The flag that names `file`. Any other file is an SFT that a wildcard or a list led to.
pub fn flag_naming(resolved: &Draft, file: &str) -> &'static str {
    let names_it = |flag: &&str| paths(resolved, flag).iter().any(|it| it.1 == file);
    FILE_FLAGS
        .into_iter()
        .find(names_it)
        .unwrap_or("DataFiles1")
}

/// As in LALSuite, an ephemeris may have `.gz` added. The default tables are built in, wherever a cluster keeps them.
fn locate(flag: &str, path: &str, inputs: &[Input]) -> Result<String, String> {
    let (found, name) = (resolve(path, inputs), split(path).1);
    if !flag.starts_with("ephem") {
        return found;
    }
    match found.or_else(|cause| resolve(&format!("{path}.gz"), inputs).or(Err(cause))) {
        Err(_) if is_embedded_ephemeris(name) => Ok(name.into()),
        Err(cause) => Err(format!(
            "{cause} For the built-in DE405 ephemeris, clear ephemEarth and ephemSun."
        )),
        found => found,
    }
}

/// `path` moved to the folder that has such a file and whose end is most like its own; of those, the shallowest.
pub fn resolve(path: &str, inputs: &[Input]) -> Result<String, String> {
    let (folder, name) = split(path);
    let pattern = glob::Pattern::new(name).ok();
    let pattern = pattern.filter(|_| name.contains(WILDCARDS));
    let matches = |file: &str| pattern.as_ref().map_or(file == name, |it| it.matches(file));
    let paths = inputs.iter().map(|input| split(&input.file.name));
    let mut homes = paths.filter_map(|(home, file)| matches(file).then_some(home));
    let rank = |home: &str| {
        let pairs = (home.rsplit_terminator('/')).zip(folder.rsplit_terminator('/'));
        let shared = pairs.take_while(|(ours, theirs)| ours == theirs).count();
        (shared, usize::MAX - home.matches('/').count())
    };
    let best = homes.clone().max_by_key(|home| rank(home));
    let best =
        best.ok_or_else(|| format!("{name} is not among your files. Add it under Files."))?;
    match homes.all(|home| home == best || rank(home) != rank(best)) {
        true => Ok(format!("{best}{name}")),
        false => Err(format!(
            "{name} is in several folders. Name one, as in {best}{name}."
        )),
    }
}
