//! The files that describe the machine, its processors, and the functions that are taken.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::guards::{Guards, Population, can_be_declared, rule_name};
use super::survey::{PIC, Sample, Survey};
use super::{grouped, wrapped};
use crate::llvm::Machine;
use crate::mir::Opcode;

/// By LLVM's number.
const CODE_MODELS: [&str; 5] = ["tiny", "small", "kernel", "medium", "large"];
/// LLVM's numbers for its `FloatABIType`, and for DWARF's way of unwinding.
const SOFT_FLOAT_ABI: u8 = 1;
const DWARF_EXCEPTIONS: u8 = 1;
const SOFT_FLOAT: &str = "soft-float";

const PASSES: &str = "
# LLVM's own combiners and bank selector run around these. For gmir's combiners too, put `combine` in the empty stages.
# `admit operation { take function without PASS }` then turns one of LLVM's off.
passes {
    first:
        box-floats
        extend-arguments

    prelegalizer-combiner:

    legalizer:
        legalize

    postlegalizer-combiner:
}
";

const ADMISSION: &str = r#"# Which functions are taken, besides what `generic/admission.rules` says. LLVM's translator passes over much that it
# does not support, so take more only once programs that need it have run right.

admit argument_attribute {
    refuse "the translator is not known to pass it right" for byval
}

admit stack_argument {
    refuse "the translator is not known to pass it right" for i1, i8, i16
}

admit variadic_argument {
    refuse "the translator is not known to pass it right" for float, double
}

admit operation {
    refuse "the translator is not known to unwind right" for invoke, landingpad
"#;

/// The lines that turn away subtargets.
pub(super) fn refusals(survey: &Survey, guards: &mut Guards) -> String {
    let mut text = String::new();
    let all = Population::new(survey.samples.iter().chain(&survey.unsupported));
    if let Some(test) = guards.test(&all, |place| place >= survey.samples.len()) {
        _ = writeln!(
            text,
            "refuse \"LLVM's GlobalISel is not made for this subtarget of the triple\" if {test}"
        );
    }
    if !survey.other_abis.is_empty() {
        let features = Vec::from_iter(
            survey
                .other_abis
                .iter()
                .map(|it| format!("abi_{}", rule_name(it))),
        );
        _ = writeln!(text, "feature {}", features.join(", "));
        let reason = "the rules were imported for another ABI; import them with `-target-abi`";
        _ = writeln!(text, "refuse \"{reason}\" if {}", features.join(" || "));
    }
    text
}

pub(super) fn target(survey: &Survey, refusals: &str) -> String {
    let machine = &survey.machine;
    let mut text = format!(
        "target {}\nimported \"LLVM {}\"\n",
        machine.family, machine.version
    );
    let mut spellings = BTreeSet::from_iter(machine.spellings.iter().cloned());
    // The features of a version are not known, but the plugin takes no function whose features the rules mistake.
    if machine.has_versions && spellings.contains(&machine.family) {
        spellings.insert(format!("{}v*", machine.family));
    }
    text += &wrapped("triple ", spellings, "    ");
    let words = machine
        .triple
        .split('-')
        .skip(1)
        .filter(|word| !word.is_empty());
    text += &wrapped(
        "\nsystems ",
        BTreeSet::from_iter(words.chain(["unknown", "pc"])),
        "    ",
    );

    _ = write!(
        text,
        "\n\nword {}\npointers {}",
        survey.word,
        survey.pointers[0].bits()
    );
    for pointer in &survey.pointers[1..] {
        _ = write!(text, ", {pointer} {}", pointer.bits());
    }
    if machine.data_layout.starts_with('E') {
        text += "\nbyte_order big";
    }
    _ = writeln!(text, "\ndata_layout \"{}\"", machine.data_layout);
    text += "# How the library passes other formats is not known.\nfloats single, double\n";
    if machine.stack_pointer != "noreg" {
        let Machine {
            stack_pointer,
            stack_align,
            ..
        } = machine;
        _ = writeln!(
            text,
            "stack_pointer {stack_pointer} align {stack_align}\nreserved {stack_pointer}"
        );
    }
    // Not every selector knows the forms that the other preferences make.
    text += "prefer logic_in_words, select_one_word\n";
    if !machine.barriers.is_empty() {
        _ = writeln!(text, "\n{}", wrapped("barrier ", &machine.barriers, "    "));
    }
    if !refusals.is_empty() {
        _ = write!(text, "\n{refusals}");
    }
    text + PASSES
}

/// `feature` and all that it implies.
fn closure<'a>(machine: &'a Machine, feature: &'a str) -> BTreeSet<&'a str> {
    let mut all = BTreeSet::new();
    let mut waiting = vec![feature];
    while let Some(name) = waiting.pop() {
        if all.insert(name) {
            let described = machine.features.iter().filter(|it| it.name == name);
            waiting.extend(described.flat_map(|it| &it.implies).map(String::as_str));
        }
    }
    all
}

/// Those of `features` that a guard names, and that no other of those implies.
fn fewest<'a>(
    machine: &Machine,
    guards: &Guards,
    features: impl IntoIterator<Item = &'a str>,
) -> Vec<String> {
    let used = Vec::from_iter(features.into_iter().filter(|&it| guards.used.contains(it)));
    let is_implied = |name: &str| {
        used.iter()
            .any(|&other| other != name && closure(machine, other).contains(name))
    };
    used.iter()
        .filter(|name| !is_implied(name))
        .map(|name| rule_name(name))
        .collect()
}

pub(super) fn processors(survey: &Survey, guards: &Guards) -> String {
    let machine = &survey.machine;
    let mut text = String::new();
    let mut declared = Vec::new();
    let mut ignored = Vec::new();
    for feature in &machine.features {
        let name = &*feature.name;
        let mut implied = closure(machine, name);
        implied.remove(name);
        let implied = fewest(machine, guards, implied);
        if guards.used.contains(name) || !implied.is_empty() && can_be_declared(name) {
            declared.push(((!guards.used.contains(name), implied), rule_name(name)));
        } else {
            ignored.push(name);
        }
    }
    declared.sort();
    let mut heading = None;
    for ((is_indirect, implied), names) in grouped(declared) {
        if heading.replace(is_indirect) != Some(is_indirect) {
            text += match is_indirect {
                false => "# The features on which the tables or the calls depend\n",
                true => "\n# These matter only for what they imply.\n",
            };
        }
        text += &wrapped("feature ", names, "    ");
        text += &wrapped(
            if implied.is_empty() { "" } else { " implies " },
            implied,
            "    ",
        );
        text += "\n";
    }
    if guards.used.contains(PIC) {
        text += "\n# The host turns it on.\nfeature pic\n";
    }
    if guards.used.contains(SOFT_FLOAT) {
        text += "\nattribute \"use-soft-float\" = \"true\": soft_float\n";
    }
    if !ignored.is_empty() {
        _ = writeln!(text, "\n{}\n", wrapped("ignore_feature ", ignored, "    "));
    }

    (text + &cpus(survey, guards)).trim_start().to_owned()
}

fn cpus(survey: &Survey, guards: &Guards) -> String {
    let plain = survey
        .samples
        .iter()
        .chain(&survey.unsupported)
        .filter(|it| it.switch.is_empty());
    let (unnamed, mut named): (Vec<_>, Vec<_>) = plain.partition(|it| it.cpu.is_empty());
    named.retain(|it| is_plain_name(&it.cpu));
    named.sort_by_key(|it| &it.cpu);
    named.dedup_by_key(|it| &it.cpu);
    let features_of = |sample: &Sample| {
        fewest(
            &survey.machine,
            guards,
            sample.features.iter().map(String::as_str),
        )
    };
    let mut text = String::new();
    for (features, names) in grouped(named.iter().map(|it| (features_of(it), &it.cpu))) {
        text += &wrapped("cpu ", names, "    ");
        text += &wrapped(
            if features.is_empty() { "" } else { ": " },
            features,
            "    ",
        );
        text += "\n";
    }
    // LLVM does not name the CPU that it takes without `-mcpu`.
    if let Some(unnamed) = unnamed.first() {
        let alike = named
            .iter()
            .filter(|it| features_of(it) == features_of(unnamed));
        if let Some(nearest) =
            alike.min_by_key(|it| (it.features != unnamed.features, it.cpu != "generic"))
        {
            _ = writeln!(text, "default_cpu {}", nearest.cpu);
        }
    }
    text
}

/// Whether a `cpu` line can hold it.
fn is_plain_name(name: &str) -> bool {
    name.chars()
        .all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
}

pub(super) fn admission(survey: &Survey, guards: &Guards) -> String {
    let machine = &survey.machine;
    let mut text = ADMISSION.to_owned();
    if !survey.is_legal(&survey.kinds[0], Opcode::Brjt, survey.pointers[0]) {
        text += "\n    # No table can be selected, so the translator makes none.\n    take switch_by_branches\n";
    }
    text += "}\n";
    let mut block = |need: &str, lines: &[String]| {
        if !lines.is_empty() {
            _ = writeln!(text, "\nadmit {need} {{\n    {}\n}}", lines.join("\n    "));
        }
    };
    if guards.used.contains(SOFT_FLOAT) {
        block("attribute", &["take use-soft-float".to_owned()]);
    }
    if CODE_MODELS[machine.code_model] != "small" {
        block(
            "code_model",
            &[format!("take {}", CODE_MODELS[machine.code_model])],
        );
    }
    let mut options = Vec::new();
    if machine.float_abi == SOFT_FLOAT_ABI {
        options.push(format!("take \"FloatABIType={SOFT_FLOAT_ABI}\""));
        options
            .push("refuse \"the calls were imported for soft floats\" for FloatABIType".to_owned());
    }
    if machine.exceptions > DWARF_EXCEPTIONS {
        options.push(format!("take \"ExceptionModel={}\"", machine.exceptions));
    }
    block("option", &options);
    let unseen = |name: &String| {
        let reason = "only the triple turns it on";
        format!(
            "refuse \"{reason}\" for \"{name}\"  if !{}",
            rule_name(name)
        )
    };
    let of_llvm = guards.used.iter().filter(|&name| name != PIC);
    block("feature", &Vec::from_iter(of_llvm.map(unseen)));
    text
}
