use super::*;

const DISCRETE: &str = "AMD Radeon RX 6800 XT (RADV NAVI21)";
const INTEGRATED: &str = "AMD Radeon Graphics (RADV RENOIR)";

/// From names, whether each is integrated, and PCI addresses.
fn adapters(cards: &[(&str, bool, &str)]) -> Vec<AdapterReport> {
    let adapter = |(number, &(name, integrated, address)): (usize, &(&str, bool, &str))| {
        serde_json::from_value(serde_json::json!({
            "number": number, "name": name, "integrated": integrated,
            "kind": if name == "llvmpipe" { "softwareGpu" } else { "gpu" },
            "vendorId": if name.contains("Radeon") { 0x1002 } else { 0 }, "deviceId": 0,
            "pciAddress": Some(address).filter(|address| !address.is_empty()),
            "backend": "", "driver": "", "otherDrivers": [],
            "largestBuffer": 0, "workgroupMemory": 0, "workgroupThreads": 0,
        }))
        .unwrap()
    };
    cards.iter().enumerate().map(adapter).collect()
}

fn radeons_listed(cards: &[(&str, f64)]) -> String {
    let entry = |(number, (name, flops)): (usize, &(&str, f64))| {
        format!(
            "<ati_opencl><name>{name}</name><device_num>{number}</device_num><peak_flops>{flops}</peak_flops></ati_opencl>"
        )
    };
    cards.iter().enumerate().map(entry).collect()
}

fn radeon_summary(count: usize, name: &str) -> String {
    format!("<coproc_ati><count>{count}</count><name>{name}</name></coproc_ati>")
}

fn nvidia_summary(buses: &[u32]) -> String {
    let info = |bus: &u32| {
        format!(
            "<pci_info><bus_id>{bus}</bus_id><device_id>0</device_id><domain_id>0</domain_id></pci_info>"
        )
    };
    let (count, infos) = (buses.len(), buses.iter().map(info).collect::<String>());
    format!(
        "<coproc_cuda><count>{count}</count><name>NVIDIA GeForce RTX 3080</name>{infos}</coproc_cuda>"
    )
}

/// Our numbers for the client's GPUs 0 and 1.
fn matched(kind: &str, host: &str, detected: &str, ours: &[AdapterReport]) -> [Option<usize>; 2] {
    [0, 1].map(|number| {
        let found = adapter_for(&Card::new(kind, number, host, detected), ours);
        found.ok().map(|found| found.adapter.number)
    })
}

#[test]
fn an_integrated_radeon_is_told_from_a_discrete_one() {
    let host = radeon_summary(2, "AMD Radeon RX 6800 XT");
    for [their_integrated, their_discrete, integrated, discrete] in [
        [
            "AMD Radeon(TM) Graphics",
            "AMD Radeon RX 6800 XT",
            INTEGRATED,
            DISCRETE,
        ],
        [
            "AMD Radeon 780M Graphics",
            "Radeon RX 6800/6800 XT",
            INTEGRATED,
            DISCRETE,
        ],
        ["gfx90c:xnack-", "gfx1030", INTEGRATED, DISCRETE],
        [
            "AMD Radeon Graphics",
            "Radeon RX 7900 XTX",
            INTEGRATED,
            "AMD Radeon Graphics (RADV NAVI31)",
        ],
        [
            "AMD Radeon Graphics",
            "AMD Radeon Graphics",
            INTEGRATED,
            "AMD Radeon Graphics (RADV NAVI31)",
        ],
        [
            "AMD Radeon Graphics",
            "AMD Radeon RX 6800 XT",
            "AMD Ryzen 9 7950X (RADV RAPHAEL)",
            DISCRETE,
        ],
    ] {
        let ours = adapters(&[
            (discrete, false, "0000:0c:00.0"),
            (integrated, true, "0000:03:00.0"),
        ]);
        let mut theirs = [(their_integrated, 1e12), (their_discrete, 2e13)];
        let found = |theirs: &[_]| matched("ATI", &host, &radeons_listed(theirs), &ours);
        assert_eq!(found(&theirs), [Some(1), Some(0)], "{theirs:?}");
        theirs.reverse();
        assert_eq!(found(&theirs), [Some(0), Some(1)], "{theirs:?}");
    }
}

#[test]
fn the_only_card_in_use_is_found_by_name_whatever_its_number() {
    let ours = adapters(&[(DISCRETE, false, ""), (INTEGRATED, true, "")]);
    for (name, expected) in [("AMD Radeon RX 6800 XT", 0), ("AMD Radeon(TM) Graphics", 1)] {
        let host = radeon_summary(1, name);
        assert_eq!(matched("ATI", &host, "", &ours), [Some(expected); 2]);
    }
    let both = radeon_summary(2, "AMD Radeon RX 6800 XT");
    assert_eq!(matched("ATI", &both, "", &ours), [Some(0), Some(1)]);
}

#[test]
fn equal_cards_go_by_address_or_else_stay_apart() {
    let name = "NVIDIA GeForce RTX 3080";
    let ours = adapters(&[(name, false, "0000:01:00.0"), (name, false, "0000:2b:00.0")]);
    let found = |buses, detected: &str| matched("NVIDIA", &nvidia_summary(buses), detected, &ours);
    assert_eq!(found(&[43, 1], ""), [Some(1), Some(0)]);
    assert_eq!(found(&[43, 7], ""), [Some(1), None]);
    // The client ignores its GPU 0.
    let detected = [7, 43, 1].map(|bus| nvidia_summary(&[bus])).concat();
    assert_eq!(found(&[43, 1], &detected), [None, Some(1)]);

    let unplaced = adapters(&[(name, false, ""), (name, false, "")]);
    let host = nvidia_summary(&[43, 1]);
    assert_eq!(matched("NVIDIA", &host, "", &unplaced), [Some(0), Some(1)]);
}

#[test]
fn no_other_device_stands_in_for_an_absent_card() {
    let ours = adapters(&[(INTEGRATED, true, ""), ("llvmpipe", false, "")]);
    let host = radeon_summary(1, "AMD Radeon RX 6800 XT") + &nvidia_summary(&[1]);
    assert_eq!(matched("ATI", &host, "", &ours), [None; 2]);
    assert_eq!(matched("NVIDIA", &host, "", &ours), [None; 2]);
    assert_eq!(matched("", &host, "", &ours), [Some(0), None]);
}
