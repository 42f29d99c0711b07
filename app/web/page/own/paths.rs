//! Finds the page's files by the paths that they have on the user's disk, which a browser does not tell.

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
fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// `draft` with each path replaced by the page's name for that file.
pub fn located(draft: &Draft, names: &[&str]) -> Draft {
    let mut located = draft.clone();
    for flag in FILE_FLAGS {
        let text = draft.text(flag).trim();
        if text.is_empty() || text.contains('{') {
            continue;
        }
        let separator = if flag == "injectionSources" { "," } else { ";" };
        let mut parts: Vec<String> = Vec::new();
        for part in text.split(separator).map(str::trim) {
            let (prefix, path) = part
                .strip_prefix("list:")
                .map_or(("", part), |list| ("list:", list));
            let part = format!("{prefix}{}", locate(path, names).as_deref().unwrap_or(path));
            if !parts.contains(&part) {
                parts.push(part);
            }
        }
        located.set(flag, &parts.join(separator));
    }
    located
}

/// `path` moved to the folder that has such a file and ends most like its own; of those, the shallowest.
/// `None` if there is none, or several.
pub fn locate(path: &str, names: &[&str]) -> Option<String> {
    let (folder, name) = split(path);
    let wildcard = glob::Pattern::new(name)
        .ok()
        .filter(|_| name.contains(WILDCARDS));
    let fits = |file: &str| {
        wildcard
            .as_ref()
            .map_or(file == name, |wildcard| wildcard.matches(file))
    };
    let homes = || {
        names
            .iter()
            .map(|name| split(name))
            .filter(|(_, file)| fits(file))
            .map(|(home, _)| home)
    };
    let rank = |home: &str| {
        let pairs = home
            .rsplit_terminator('/')
            .zip(folder.rsplit_terminator('/'));
        let shared = pairs.take_while(|(ours, theirs)| ours == theirs).count();
        (shared, usize::MAX - home.matches('/').count())
    };
    let best = homes().max_by_key(|home| rank(home))?;
    let is_alone = homes().all(|home| home == best || rank(home) != rank(best));
    is_alone.then(|| format!("{best}{name}"))
}

/// A value of `--DataFiles1` that takes just these SFT files.
pub fn pattern_for(names: &[&str]) -> String {
    let mut parts: Vec<String> = Vec::new();
    for path in names {
        let (folder, name) = split(path);
        let part = match name.ends_with(".sft") {
            true => format!("{folder}*.sft"),
            false => format!("{folder}{}", glob::Pattern::escape(name)),
        };
        if !name.ends_with(".sft") || !parts.contains(&part) {
            parts.push(part);
        }
    }
    parts.join(";")
}
