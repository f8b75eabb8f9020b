//! The `admit` lists decide on every name that the installed LLVM has.

use gmir::internal::rules::{Admission, Need};
use gmir::pipeline::Pipeline;
use regex::Regex;

use crate::support::{has, run};

const TRIPLES: [&str; 4] = [
    "amdgcn-amd-amdhsa",
    "aarch64-linux-gnu",
    "riscv64-linux-gnu",
    "x86_64-linux-gnu",
];

/// How the names of other targets' intrinsics go on after `llvm.`.
const FAMILIES: &str = "aarch64|amdgcn|arm|bpf|dx|hexagon|loongarch|mips|nvvm|ppc|r600|riscv|s390|spv|ve|wasm|x86|xcore";

fn header(name: &str) -> String {
    let folder = run("llvm-config-22", "--includedir", "").ok();
    std::fs::read_to_string(format!("{}/llvm/{name}", folder.trim())).unwrap()
}

/// The first group of each match.
fn matches(pattern: &str, text: &str) -> Vec<String> {
    let found = Regex::new(pattern).unwrap();
    found
        .captures_iter(text)
        .map(|it| it[1].to_owned())
        .collect()
}

fn pipeline(triple: &str) -> Pipeline {
    let backends = gmir::targets::all();
    let backend = backends.iter().find(|it| it.serves(triple)).unwrap();
    Pipeline::new(backend, triple, "", "").unwrap()
}

#[track_caller]
fn assert_decided(triples: &[&str], need: Need, names: &[String], at_least: usize) {
    assert!(names.len() >= at_least, "only {names:?} were found");
    for triple in triples {
        let pipeline = pipeline(triple);
        let is_unlisted = |name: &&String| {
            pipeline.rules().admit(pipeline.subtarget(), need, name) == Admission::Unlisted
        };
        let unlisted: Vec<_> = names.iter().filter(is_unlisted).collect();
        assert!(unlisted.is_empty(), "{triple}: {need:?}: {unlisted:?}");
    }
}

#[test]
fn conventions() {
    if !has(&["llvm-config-22", "opt-22"]) {
        return;
    }
    let numbers = matches(r"(?m)^\s+\w+ = (\d+),", &header("IR/CallingConv.h"));
    let declare = |(index, number)| format!("declare cc {number} void @f{index}()\n");
    let ir: String = numbers.iter().enumerate().map(declare).collect();
    let printed = run("opt-22", "-S -disable-verify", ir).ok();
    let names = matches(r"declare (\S+) .*void @", &printed);
    assert_decided(&TRIPLES, Need::Convention, &names, 60);
}

#[test]
fn attributes() {
    if !has(&["llvm-config-22"]) {
        return;
    }
    let table = header("IR/Attributes.td");
    let placed =
        |place: &str| matches(&format!(r#"Attr<\s*"([^"]+)"[^>]*\b{place}Attr\b"#), &table);
    let mut of_functions = placed("Fn");
    of_functions.extend(matches(r#"StrBoolAttr<\s*"([^"]+)""#, &table));
    assert_decided(&TRIPLES, Need::Attribute, &of_functions, 70);
    assert_decided(
        &TRIPLES,
        Need::ArgumentAttribute,
        &placed("(?:Param|Ret)"),
        30,
    );
}

#[test]
fn bundles() {
    if has(&["llvm-config-22"]) {
        let names = matches(r#"OB_\w+ = \d+, *// "(.*)""#, &header("IR/LLVMContext.h"));
        assert_decided(&TRIPLES, Need::Bundle, &names, 12);
    }
}

#[test]
fn intrinsics() {
    if has(&["llvm-config-22"]) {
        let of_a_target = Regex::new(&format!(r"^llvm\.({FAMILIES})\.")).unwrap();
        let mut names = matches(
            r#"(?m)^\s*"(llvm\.[^"\\]+)"#,
            &header("IR/IntrinsicImpl.inc"),
        );
        names.retain(|name| !of_a_target.is_match(name));
        assert_decided(&TRIPLES, Need::Intrinsic, &names, 400);
    }
}

#[test]
fn options_and_code_models() {
    if !has(&["llvm-config-22"]) {
        return;
    }
    let told = matches(
        r"OPTION\((\w+)\)",
        include_str!("../../plugin/cpp/Options.def"),
    );
    for field in matches(
        r"(?m)^  unsigned (\w+) [:=] \d+;",
        &header("Target/TargetOptions.h"),
    ) {
        assert!(told.contains(&field), "the plugin does not tell of {field}");
    }
    assert_decided(&TRIPLES, Need::Option, &told, 50);

    let models = matches(r"enum Model \{ (Tiny.*) \}", &header("Support/CodeGen.h"));
    let models: Vec<String> = models[0].split(", ").map(str::to_lowercase).collect();
    assert_decided(&TRIPLES, Need::CodeModel, &models, 5);
}

#[test]
fn features() {
    if !has(&["llc-22"]) {
        return;
    }
    for triple in TRIPLES {
        let help = run("llc-22", &format!("-mtriple={triple} -mattr=help"), "").err;
        let (_, features) = help.split_once("Available features").unwrap();
        let features = features.split("Use +feature").next().unwrap();
        assert_decided(
            &[triple],
            Need::Feature,
            &matches(r"(?m)^  (\S+) +- ", features),
            150,
        );
    }
}
