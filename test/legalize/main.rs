//! The legalizer as a whole: generated functions for every opcode, at ordinary and extreme types.

mod body;
mod machines;
mod operations;
#[path = "../support/mod.rs"]
mod support;

use body::Shape;
use gmir::semantics::Validator;
use support::{GMIR, LLC, folder, has, run, run_in};

/// The default number would take minutes.
const TRIALS_OF_HUGE_TYPES: u32 = 12;

const TARGETS: [(&str, &str); 4] = [
    ("amdgcn-mesa-mesa3d", "tahiti"),
    ("amdgcn-mesa-mesa3d", "bonaire"),
    ("amdgcn-mesa-mesa3d", "fiji"),
    ("amdgcn-amd-amdhsa", "gfx900"),
];

/// Set `GMIR_SEED` to draw other types, operands and targets.
fn random(stream: u64) -> fastrand::Rng {
    let seed =
        std::env::var("GMIR_SEED").map_or(0, |seed| seed.parse().expect("GMIR_SEED is a number"));
    fastrand::Rng::with_seed(seed << 8 | stream)
}

/// Everything must be legalized and keep its meaning, and LLVM must verify and select what comes out.
fn check(functions: &[String], (triple, cpu): (&str, &str), trials: u32) {
    assert!(!functions.is_empty());
    // AMDGPU has no one instruction for these, and refuses them.
    let is_refused = |function: &str| {
        ["G_STRICT_FDIV", "G_STRICT_FSQRT"]
            .iter()
            .any(|it| function.contains(it))
    };
    let source: String = functions
        .iter()
        .filter(|function| !is_refused(function))
        .cloned()
        .collect();
    let target = format!("-mtriple={triple} -mcpu={cpu}");
    let legalized = run(LLC, &format!("{target} -verify-machineinstrs"), &source).ok();
    // These functions have no branch, so the trials from the entry reach each change.
    let files = folder(&[("output.mir", &legalized)]);
    let flags =
        format!("validate {target} --trials {trials} --allow-unknown - --against output.mir");
    let verdicts = run_in(files.path(), GMIR, &flags, &source).ok();
    // A division of many one-bit lanes is defined for too few inputs for a trial to meet one.
    let divides_truths =
        |name: &str| name.contains("s1_") && (name.contains("div") || name.contains("rem"));
    let mut unknown = verdicts
        .lines()
        .filter_map(|line| line.strip_suffix(": unknown"));
    assert_eq!(unknown.find(|name| !divides_truths(name)), None);
    if has(&["llc-22"]) {
        run(
            "llc-22",
            &format!("{target} -x mir -run-pass=none -verify-machineinstrs -o /dev/null"),
            &legalized,
        )
        .ok();
        let banked = run(LLC, &format!("{target} -run-pass=regbankselect"), legalized).ok();
        // LLVM's verifier rejects what its selector makes: the placeholder for the scratch register.
        let select = "-x mir -O0 -run-pass=instruction-select -o /dev/null";
        run("llc-22", &format!("{target} {select}"), banked).ok();
    }
}

/// Every operation once for each target, at a type that `draw` gives it.
fn check_drawn(stream: u64, draw: impl Fn(&mut fastrand::Rng) -> Shape) {
    let mut random = random(stream);
    for target in TARGETS {
        check(
            &operations::functions(&mut random, &draw),
            target,
            Validator::DEFAULT_TRIALS,
        );
    }
}

#[test]
fn odd_scalars() {
    check_drawn(0, |random| Shape::scalar(random.u32(1..=140)));
}

#[test]
fn odd_vectors() {
    check_drawn(1, |random| Shape {
        bits: random.choice([1, 5, 8, 12, 16, 24, 32, 64, 128]).unwrap(),
        lanes: random.u32(2..=7),
    });
}

#[test]
fn the_widest_scalars() {
    let mut random = random(2);
    for bits in [1000, 4096] {
        let target = random.choice(TARGETS).unwrap();
        check(
            &operations::functions(&mut random, &|_| Shape::scalar(bits)),
            target,
            TRIALS_OF_HUGE_TYPES,
        );
    }
}

#[test]
fn the_most_lanes() {
    let mut random = random(3);
    let target = random.choice(TARGETS).unwrap();
    check(
        &operations::functions(&mut random, &|random| Shape {
            bits: random.choice([1, 5, 8]).unwrap(),
            lanes: 1024,
        }),
        target,
        TRIALS_OF_HUGE_TYPES,
    );
}

#[test]
fn the_example_back_end_takes_every_integer_operation() {
    let mut random = random(4);
    let draw = |random: &mut fastrand::Rng| Shape {
        bits: random.u32(1..=130),
        lanes: random.choice([1, 1, 3]).unwrap(),
    };
    let is_integer = |function: &String| {
        ![
            "G_F",
            "TOFP",
            "ATOMIC",
            "_FPCLASS",
            "STRICT",
            "G_INTRINSIC",
            "VECREDUCE_F",
            "SEQ",
            "COPY $vgpr4",
            "ADDRSPACE",
            "STACK",
            "PTRMASK",
        ]
        .iter()
        .any(|it| {
            function
                .replace("G_FSH", "")
                .replace("G_FREEZE", "")
                .contains(it)
        })
    };
    let functions: Vec<String> = (0..3)
        .flat_map(|_| operations::functions(&mut random, &draw))
        .filter(is_integer)
        .collect();
    let named = functions
        .iter()
        .enumerate()
        .map(|(number, function)| function.replace("name: ", &format!("name: f{number}_")));
    let source = named
        .collect::<String>()
        .replace("p1", "p0")
        .replace(", addrspace 1", "");
    let verdicts = run(
        GMIR,
        "validate --rules examples/rv32i/rules --trials 12 -",
        source,
    )
    .ok();
    assert!(
        !verdicts.contains("refused")
            && verdicts.matches(": tested").count() > functions.len() * 9 / 10,
        "{verdicts}"
    );
}
