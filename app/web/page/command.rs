//! From the form's text and files to a command line.

const CONFIG_ENDINGS: [&str; 4] = [".cfg", ".conf", ".config", ".ini"];
const PROGRAM_ENDINGS: [&str; 2] = ["chirpless", "HierarchSearchGCT"];

pub fn is_config(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    CONFIG_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The arguments for `text`, split as a shell would. Unless it names a config file, the picked one is added.
pub fn arguments(text: &str, file_names: &[String]) -> Result<Vec<String>, String> {
    let mut args = shlex::split(text.trim_end().trim_end_matches('\\'))
        .ok_or("a quotation mark in the flags is never closed")?;
    // A backslash that ends an indented line leaves an empty word.
    args.retain(|arg| !arg.is_empty());
    let is_program = |word: &String| {
        !word.starts_with(['-', '@']) && PROGRAM_ENDINGS.iter().any(|name| word.ends_with(name))
    };
    if args.first().is_some_and(is_program) {
        args.remove(0);
    }
    if args.iter().any(|arg| arg.starts_with('@')) {
        return Ok(args);
    }
    let configs: Vec<&String> = file_names.iter().filter(|name| is_config(name)).collect();
    match configs[..] {
        [] if args.is_empty() => {
            return Err("pick a config file (.cfg) with the data, or type the flags".into());
        }
        [] => {}
        [config] => args.push(format!("@{config}")),
        [first, ..] => {
            return Err(format!(
                "several config files are picked; name one in the flags, as in @{first}"
            ));
        }
    }
    Ok(args)
}
