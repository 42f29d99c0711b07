//! `devices`, `doctor`, completions and the manual page.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::common::{command, devices, succeed, words};
use crate::stdout_of;

/// Every command that `--help` lists, with its flags.
fn commands() -> Vec<(String, Vec<String>)> {
    let help = stdout_of("--help");
    let listed = help.split("\n\n").nth(1).unwrap().lines().skip(1);
    let with_flags = |line: &str| {
        let name = line.split_whitespace().next().unwrap();
        let help = stdout_of(&format!("{name} --help"));
        let flags = help.lines().filter_map(|line| line.strip_prefix("  --"));
        let flags = flags.map(|flag| flag.split(['=', '[']).next().unwrap().to_owned());
        (name.to_owned(), flags.collect())
    };
    listed.map(with_flags).collect()
}

#[test]
fn the_manual_page_and_the_completions_know_every_flag() {
    let mut texts = vec![stdout_of("man").replace("\\-", "-")];
    let shells = ["bash", "zsh", "fish", "powershell"];
    texts.extend(shells.map(|shell| stdout_of(&format!("completions {shell}"))));
    let commands = commands();
    assert!(commands.len() > 8);
    for (name, flags) in commands {
        for word in flags.iter().chain([&name]) {
            assert!(texts.iter().all(|text| text.contains(word)), "{word}");
        }
    }
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_flags_and_words() {
    let script = stdout_of("completions bash");
    for (typed, offered) in [
        ("doc", "doctor"),
        ("demo --se", "--seed="),
        ("--FreqB", "--FreqBand="),
        ("@a.cfg --printCand", "--printCand1"),
        ("completions z", "zsh"),
        ("search --fnameout = s", ""),
    ] {
        let call = format!(
            "{script}\nCOMP_WORDS=(chirpless {typed}); COMP_CWORD={}\n\
             _chirpless chirpless \"${{COMP_WORDS[COMP_CWORD]}}\"; printf %s \"${{COMPREPLY[*]}}\"",
            words(typed).len()
        );
        let output = succeed(Command::new("bash").args(["-c", &call]));
        assert_eq!(String::from_utf8(output.stdout).unwrap(), offered);
    }
}

#[test]
fn a_search_takes_the_numbers_that_devices_lists() {
    let listed: Vec<Value> = serde_json::from_str(&stdout_of("devices --json")).unwrap();
    assert_eq!(listed.is_empty(), devices() == ["cpu"]);
    let beyond = format!("demo --device={}", listed.len());
    let refusal = command(Path::new("."), &words(&beyond)).output().unwrap();
    assert!(!refusal.status.success());
    for adapter in listed {
        let name = adapter["name"].as_str().unwrap();
        assert!(stdout_of("devices").contains(&format!("{}: {name}", adapter["number"])));
        assert!(crate::stderr(&refusal).contains(name));
    }
}

#[cfg(target_os = "linux")]
mod on_a_mock_machine {
    use super::*;
    use crate::common::report;

    /// In namespaces of its own, a Debian machine with a Radeon whose node may be opened, and no driver.
    const MACHINE: &str = r#"
        set -e
        card=pci/0000:03:00.0
        mkdir -p $card dev/dri lib
        echo 0x030000 >$card/class; echo 0x1002 >$card/vendor; echo 0x73bf >$card/device
        ln -s ../drivers/amdgpu $card/driver
        touch dev/dri/renderD128
        echo ID=debian >os-release
        eval "$CHANGE"
        touch dev/null; mount --bind /dev/null dev/null
        mount --bind pci /sys/bus/pci/devices; mount --bind os-release /etc/os-release
        mount --rbind dev /dev
        LD_LIBRARY_PATH=lib exec setpriv --bounding-set=-all "$@""#;
    const NO_DRIVER: &str = "export VK_DRIVER_FILES=none.json";
    const NO_LOADER: &str = "touch lib/libvulkan.so.1";

    /// What the command prints after `change`, or `None` where namespaces are not allowed.
    fn run(change: &str, line: &str) -> Option<(bool, String)> {
        let within = |args: &[&str]| {
            let folder = tempfile::tempdir().unwrap();
            let mut unshare = Command::new("unshare");
            unshare.args(["-rm", "bash", "-c", MACHINE, "-"]).args(args);
            let output = unshare.env("CHANGE", change).current_dir(&folder).output();
            let output = output.ok()?;
            let text = String::from_utf8(output.stdout).unwrap();
            Some((output.status.success(), text))
        };
        if !within(&["true"]).is_some_and(|(succeeded, _)| succeeded) {
            report("skipped: a mock machine, as `unshare -rm` fails here");
            return None;
        }
        let program = [env!("CARGO_BIN_EXE_chirpless")].into_iter();
        within(&program.chain(line.split(' ')).collect::<Vec<_>>())
    }

    #[test]
    fn doctor_tells_the_causes_apart() {
        let listed = stdout_of("devices --json");
        let mut cases = vec![(NO_LOADER.to_owned(), "no-loader", "apt install libvulkan1")];
        if listed.contains("Vulkan") {
            let without_driver = [
                (":", "no-driver", "apt install mesa-vulkan-drivers"),
                ("echo ID=arch >os-release", "no-driver", "vulkan-radeon"),
                ("rm $card/driver", "no-driver", "kernel"),
                ("chmod 0 dev/dri/*", "no-permission", "/dev/dri/renderD128"),
                ("rm -r dev/dri", "no-node", "--device /dev/dri"),
                ("rm -r dev/dri $card", "no-card", "virtual machine"),
            ];
            cases.extend(without_driver.map(|(a, b, c)| (format!("{NO_DRIVER}; {a}"), b, c)));
        }
        if listed.contains("llvmpipe") {
            cases.push((":".to_owned(), "no-driver software-only", "CPU engine"));
        }
        for (change, expected, mend) in cases {
            let Some((succeeded, text)) = run(&change, "doctor --json") else {
                return;
            };
            let report: Value = serde_json::from_str(&text).unwrap();
            let findings = report["findings"].as_array().unwrap().iter();
            let mut causes: Vec<_> = findings.map(|f| f["cause"].as_str().unwrap()).collect();
            causes.retain(|&cause| cause != "overridden");
            assert_eq!((succeeded, causes.join(" ").as_str()), (false, expected));
            assert!(text.contains(mend), "{text}");
        }
    }

    #[test]
    fn the_demo_runs_without_any_gpu_library() {
        let linked = succeed(Command::new("ldd").arg(env!("CARGO_BIN_EXE_chirpless")));
        for line in String::from_utf8(linked.stdout).unwrap().lines() {
            let system = ["linux-vdso", "ld-linux", "libc.", "libm.", "libgcc_s."];
            let older = ["libdl.", "libpthread.", "librt."];
            let is_basic = system.iter().chain(&older).any(|name| line.contains(name));
            assert!(is_basic, "{line}");
        }
        if let Some((succeeded, text)) = run(NO_LOADER, "demo") {
            assert!(succeeded && text.contains("Found"), "{text}");
        }
    }
}
