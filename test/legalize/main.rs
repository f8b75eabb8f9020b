//! The legalizer as a whole: generated functions for every opcode, at ordinary and extreme types.

mod body;
mod operations;

use std::io::Write;
use std::process::{Command, Output, Stdio};

use body::Shape;

const TARGETS: [(&str, &str); 4] = [
    ("amdgcn-mesa-mesa3d", "tahiti"),
    ("amdgcn-mesa-mesa3d", "bonaire"),
    ("amdgcn-mesa-mesa3d", "fiji"),
    ("amdgcn-amd-amdhsa", "gfx900"),
];

/// Set `GMIR_SEED` to draw other types, operands and targets.
fn random(stream: u64) -> fastrand::Rng {
    let seed = std::env::var("GMIR_SEED").map_or(0, |seed| seed.parse().expect("GMIR_SEED is a number"));
    fastrand::Rng::with_seed(seed << 8 | stream)
}

/// `None` if there is no such program.
fn run(program: &str, args: &[&str], (triple, cpu): (&str, &str), input: &[u8]) -> Option<Output> {
    let mut command = Command::new(program);
    command.args(args).args([format!("-mtriple={triple}"), format!("-mcpu={cpu}")]).arg("-");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().ok()?;
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        let output = child.wait_with_output().unwrap();
        let report = String::from_utf8_lossy(if output.stderr.is_empty() { &output.stdout } else { &output.stderr });
        let report: Vec<&str> = report.lines().filter(|line| !line.ends_with(": tested")).take(40).collect();
        assert!(output.status.success(), "{program} {args:?} for {cpu}:\n{}", report.join("\n"));
        Some(output)
    })
}

/// Everything must be legalized and keep its meaning, and LLVM must verify and select what comes out.
fn check(functions: &[String], target: (&str, &str)) {
    assert!(!functions.is_empty());
    let source = functions.concat();
    let legalize = ["-run-pass=legalizer", "-verify-machineinstrs"];
    let legalized = run(env!("CARGO_BIN_EXE_gmir-llc"), &legalize, target, source.as_bytes()).unwrap();
    run(env!("CARGO_BIN_EXE_gmir"), &["validate"], target, source.as_bytes()).unwrap();
    let select =
        "-x mir -O0 -global-isel -start-after=legalizer -stop-after=instruction-select -verify-machineinstrs -o -";
    if run("llc-22", &select.split(' ').collect::<Vec<_>>(), target, &legalized.stdout).is_none() {
        writeln!(std::io::stderr(), "skipped selecting with llc-22, which is not installed").unwrap();
    }
}

/// Every operation once for each target, at a type that `draw` gives it.
fn check_drawn(stream: u64, draw: impl Fn(&mut fastrand::Rng) -> Shape) {
    let mut random = random(stream);
    for target in TARGETS {
        check(&operations::functions(&mut random, &draw), target);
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
        check(&operations::functions(&mut random, &|_| Shape::scalar(bits)), target);
    }
}

#[test]
fn the_most_lanes() {
    let mut random = random(3);
    let target = random.choice(TARGETS).unwrap();
    check(
        &operations::functions(&mut random, &|random| Shape { bits: random.choice([1, 5, 8]).unwrap(), lanes: 1024 }),
        target,
    );
}
