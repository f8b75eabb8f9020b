//! Calls with random signatures, between code of gmir's and code of SelectionDAG's, in both directions. Each value must
//! arrive as it does when SelectionDAG compiles both ends. `GMIR_SEED` draws other signatures, and `GMIR_FLAGS` adds
//! flags for the plugin.

mod draw;
mod write;

use draw::{Choices, Signature};
use regex::Regex;

use crate::support::{run, run_in};
use crate::{AARCH64, Machine, RISCV64, X86_64, plugin_for};

const SIDES: [&str; 2] = ["callers", "callees"];
const CASES: usize = 150;
/// So many of the functions on each side must be gmir's own, or the test shows little.
const MIN_TAKEN: usize = CASES / 4;

const FOR_AARCH64: Choices = Choices {
    conventions: &[
        "fastcc",
        "preserve_mostcc",
        "preserve_allcc",
        "preserve_nonecc",
        "aarch64_vector_pcs",
        "swiftcc",
    ],
    long_double: "fp128",
    attributes: &["alignstack(8)", "alignstack(16)", "inreg"],
};

const FOR_RISCV: Choices = Choices {
    conventions: &["fastcc"],
    long_double: "fp128",
    attributes: &["inreg"],
};

const FOR_X86: Choices = Choices {
    conventions: &["fastcc", "x86_64_sysvcc", "preserve_mostcc"],
    long_double: "x86_fp80",
    attributes: &["inreg"],
};

#[test]
fn aarch64() {
    check(&AARCH64, "-mtriple=aarch64-linux-gnu", &FOR_AARCH64);
}

#[test]
fn riscv64() {
    let target = "-mtriple=riscv64-linux-gnu -mattr=+m,+a,+d,+c -target-abi=lp64d";
    check(&RISCV64, target, &FOR_RISCV);
}

#[test]
fn x86_64() {
    check(&X86_64, "-mtriple=x86_64-linux-gnu", &FOR_X86);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn x86_64_with_avx() {
    if std::is_x86_feature_detected!("avx2") {
        check(&X86_64, "-mtriple=x86_64-linux-gnu -mattr=+avx2", &FOR_X86);
    }
}

/// The modules with the callers and with the callees.
fn modules(signatures: &[Signature]) -> [String; 2] {
    let mut callers = write::DECLARATIONS.to_owned();
    let mut callees = callers.clone();
    let mut table = String::new();
    for (number, signature) in signatures.iter().enumerate() {
        callers += &write::caller(signature, number);
        callees += &write::callee(signature, number);
        table += &format!("ptr @case{number}, ");
    }
    callers += &format!(
        "@cases = constant [{} x ptr] [{table}ptr null]\n",
        signatures.len() + 1
    );
    [callers, callees]
}

/// Builds and runs the two modules in a folder of its own.
struct Bench<'a> {
    machine: &'a Machine,
    target: &'a str,
    folder: tempfile::TempDir,
}

impl Bench<'_> {
    /// Returns how many callers or callees went to SelectionDAG after all; or the case at which llc stopped.
    fn compile(&self, ir: &str, flags: &str, name: &str) -> Result<usize, usize> {
        let args = format!("{} {flags} -filetype=obj -o {name}.o", self.target);
        let built = run_in(self.folder.path(), "llc-22", &args, ir);
        let culprit = Regex::new(r"on function '@[a-z]+(\d+)'").unwrap();
        if let Some(found) = culprit.captures(&built.err) {
            return Err(found[1].parse().unwrap());
        }
        let fallbacks = built.err.matches("used fallback path for c").count();
        built.ok();
        Ok(fallbacks)
    }

    /// One line for each case.
    fn link_and_run(&self, objects: &str) -> Vec<String> {
        let flags = self.machine.flags;
        let args = format!("{flags} -static -fuse-ld=lld harness.o {objects} -o program");
        run_in(self.folder.path(), "clang-22", &args, "").ok();
        let printed = self.machine.run(&self.folder.path().join("program")).ok();
        assert_eq!(printed.lines().count(), CASES);
        printed.lines().map(str::to_owned).collect()
    }

    /// Draws signatures that SelectionDAG can compile, and leaves its objects in the folder.
    fn draw(&self, choices: &Choices) -> Vec<Signature> {
        let seed = std::env::var("GMIR_SEED").map_or(0, |seed| seed.parse().expect("a number"));
        let mut random = fastrand::Rng::with_seed(seed);
        let mut draw_one = || draw::signature(&mut random, choices);
        let mut signatures: Vec<_> = (0..CASES).map(|_| draw_one()).collect();
        loop {
            let [callers, callees] = modules(&signatures);
            let first = self.compile(&callers, "-O2", SIDES[0]);
            match first.and_then(|_| self.compile(&callees, "-O2", SIDES[1])) {
                Ok(_) => return signatures,
                Err(culprit) => signatures[culprit] = draw_one(),
            }
        }
    }
}

fn check(machine: &Machine, target: &str, choices: &Choices) {
    let Some(plugin) = plugin_for(machine) else {
        return;
    };
    let bench = Bench {
        machine,
        target,
        folder: tempfile::tempdir().unwrap(),
    };
    let harness = bench.folder.path().join("harness.o");
    let source = "test/programs/signatures/harness.c";
    let args = format!("{} -O1 -c {source} -o {}", machine.flags, harness.display());
    run("clang-22", &args, "").ok();
    let signatures = bench.draw(choices);
    let expected = bench.link_and_run("callers.o callees.o");

    let mut findings = Vec::new();
    let more = std::env::var("GMIR_FLAGS").unwrap_or_default();
    for level in ["-O0", "-O2"] {
        let flags = format!("{level} -load={plugin} -global-isel -global-isel-abort=2 {more}");
        for (ours, ir) in modules(&signatures).iter().enumerate() {
            let mut note = |number: usize, what: &str| {
                let signature = describe(&signatures[number]);
                findings.push(format!(
                    "gmir's {} at {level} {what}: {signature}",
                    SIDES[ours]
                ));
            };
            match bench.compile(ir, &flags, "ours") {
                Ok(fallbacks) => assert!(CASES - fallbacks >= MIN_TAKEN, "{fallbacks} fall back"),
                Err(culprit) => {
                    note(culprit, "crash");
                    continue;
                }
            }
            let found = bench.link_and_run(&format!("ours.o {}.o", SIDES[1 - ours]));
            if found == expected {
                continue;
            }
            // With some signatures, SelectionDAG's own levels disagree.
            bench
                .compile(ir, &format!("{level} -global-isel=0"), "theirs")
                .unwrap();
            let theirs = bench.link_and_run(&format!("theirs.o {}.o", SIDES[1 - ours]));
            for number in 0..CASES {
                if found[number] != expected[number] && theirs[number] == expected[number] {
                    note(number, "differ");
                }
            }
        }
    }
    assert!(findings.is_empty(), "\n{}", findings.join("\n"));
}

fn describe(signature: &Signature) -> String {
    let extras: String = signature
        .extras
        .iter()
        .flatten()
        .map(|extra| extra.0)
        .collect();
    let relay = signature.relay.unwrap_or("");
    format!("{} {extras} {relay}", signature.heading("f"))
}
