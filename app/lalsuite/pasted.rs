//! A search's command line as it is copied from a terminal or a job script.

use std::mem::take;

/// Stands for a redirection's operator, as a word of its own.
const REDIRECTION: &str = "\u{1}";

/// The arguments of the one search in some shell commands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PastedCommand {
    /// Without the program's name, a launcher such as `srun` before it, or redirections.
    pub args: Vec<String>,
    /// The other commands.
    pub ignored: Vec<String>,
}

impl PastedCommand {
    /// Reads a POSIX shell's syntax, but expands nothing. Flags without a program are a search too.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (mut searches, mut ignored) = (Vec::new(), Vec::new());
        for command in commands(&text.replace("\r\n", "\n")) {
            let mut words = words(&command).ok_or("a quotation mark is never closed")?;
            match flags_begin(&words) {
                Some(at) => searches.push(words.split_off(at)),
                None if words.is_empty() => {}
                None => ignored.push(words.join(" ")),
            }
        }
        match (searches.pop(), searches.len()) {
            (Some(args), 0) => Ok(Self { args, ignored }),
            (Some(_), _) => Err("it has more than one search; give one of them"),
            (None, _) => Err(
                "it has no HierarchSearchGCT or 'chirpless search' command with flags such as --Freq=100",
            ),
        }
    }
}

fn is_flag(word: &str) -> bool {
    word.starts_with(['-', '@'])
}

/// Splits `text` at the operators between commands, drops its comments and marks its redirections.
fn commands(text: &str) -> Vec<String> {
    let text = text.trim().trim_end_matches('\\');
    let (mut commands, mut command) = (Vec::new(), String::new());
    let (mut chars, mut quote, mut braces) = (text.chars(), None, 0_usize);
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        let ends_word = |text: &str| text.is_empty() || text.ends_with(char::is_whitespace);
        // Flags are often listed one to a line, without backslashes.
        let goes_on = || {
            let [first, next] =
                [text, rest].map(|it| it.trim_start().trim_start_matches(['"', '\'']));
            is_flag(first) || is_flag(next) || next.starts_with('#')
        };
        match (quote, c) {
            (None | Some('"'), '\\') => command.extend([c].into_iter().chain(chars.next())),
            (None, '"' | '\'') | (Some(_), _) => {
                quote = quote.map_or(Some(c), |open| (open != c).then_some(open));
                command.push(c);
            }
            (_, '#') if ends_word(&command) => {
                chars = rest[rest.find('\n').unwrap_or(rest.len())..].chars();
            }
            (_, '<' | '>' | '&') if c != '&' || rest.starts_with('>') => {
                if command
                    .strip_suffix(char::is_numeric)
                    .is_some_and(ends_word)
                {
                    command.pop();
                }
                command.extend([" ", REDIRECTION, " "]);
                chars = rest.trim_start_matches(['<', '>', '&', '|']).chars();
            }
            (_, '|' | '&') => commands.push(take(&mut command)),
            // Within a word or braces, it separates files or rows.
            (_, ';') if braces == 0 && rest.chars().next().is_none_or(char::is_whitespace) => {
                commands.push(take(&mut command));
            }
            (_, '\n') if !goes_on() => commands.push(take(&mut command)),
            _ => {
                braces = (braces + usize::from(c == '{')).saturating_sub(usize::from(c == '}'));
                command.push(c);
            }
        }
    }
    commands.push(command);
    commands
}

/// The words of one command, without its redirections.
fn words(command: &str) -> Option<Vec<String>> {
    let (mut all, mut kept) = (shlex::split(command)?.into_iter(), Vec::new());
    while let Some(word) = all.next() {
        match word.as_str() {
            REDIRECTION => _ = all.next(),
            // A backslash that ends an indented line leaves an empty word.
            blank if blank.trim().is_empty() => {}
            _ => kept.push(word),
        }
    }
    Some(kept)
}

/// Where a search's own flags begin. A launcher's come before the program's name.
fn flags_begin(words: &[String]) -> Option<usize> {
    let is_program = |word: &String| {
        let name = word.rsplit('/').next().unwrap_or(word);
        !is_flag(word) && (name.contains("HierarchSearchGCT") || name.contains("chirpless"))
    };
    let after = |program: usize| {
        let follows = |words: &[String]| {
            is_program(&words[0])
                && (program == 1 || words[1] == "search")
                && is_flag(&words[program])
        };
        Some(words.windows(program + 1).position(follows)? + program)
    };
    match is_flag(words.first()?) {
        true => Some(0),
        false => after(2).or_else(|| after(1)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_searchs_own_words_are_kept() {
        let flags = "--Freq 2 -o 'a > b; c' --DataFiles1=a;b";
        for line in [
            "FLAGS",
            "$ /opt/lalpulsar_HierarchSearchGCT \\ \r\n FLAGS \\",
            "srun -n1 --gres=gpu:1 -J chirpless -c 4 ./chirpless search FLAGS > log 2>&1",
            "OMP_NUM_THREADS=1 nohup time -v chirpless FLAGS &>>log </dev/null &",
            "apptainer exec chirpless.sif chirpless 2>err FLAGS>out",
            "cd ~/chirpless && chirpless search FLAGS 2>&1 | tee -a log; echo done",
            "#!/bin/sh\n#SBATCH --time=1 # it's short\nmodule load lal\nchirpless search\n # all\n FLAGS # one\nexit",
        ] {
            let pasted = PastedCommand::parse(&line.replace("FLAGS", flags)).expect(line);
            let expected = ["--Freq", "2", "-o", "a > b; c", "--DataFiles1=a;b"];
            assert_eq!(pasted.args, expected, "{line}");
        }
        let pasted = PastedCommand::parse("chirpless --Freq=1\nFreqBand=2\n").unwrap();
        assert_eq!(pasted.ignored, ["FreqBand=2"]);
        assert_eq!(PastedCommand::parse("-f\n1").unwrap().args, ["-f", "1"]);
    }

    #[test]
    fn anything_else_is_refused() {
        for (line, cause) in [
            ("--Freq='50", "never closed"),
            ("srun -n1 lalpulsar_Weave --freq=1", "it has no"),
            ("chirpless plan --Freq=1", "it has no"),
            ("", "it has no"),
            ("chirpless @a.cfg\nchirpless @b.cfg", "more than one"),
        ] {
            let error = PastedCommand::parse(line).expect_err(line);
            assert!(error.contains(cause), "{line}: {error}");
        }
    }
}
