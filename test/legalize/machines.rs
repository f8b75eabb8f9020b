//! The generated functions on machines that are unlike AMDGPU: words of 8, 16 and 64 bits, either byte order, and x86.

use crate::body::Shape;
use crate::support::{GMIR, folder, function, run};
use crate::{operations, random};

/// A machine with nothing but the plainest operations on its word.
const TOY: &str = include_str!("toy.rules");

fn toy_rules(word_bits: u32, byte_order: &str) -> tempfile::TempDir {
    let rules = format!("{TOY}\nword s{word_bits}\nbyte_order {byte_order}\n");
    folder(&[("toy.rules", &rules)])
}

/// One function for each operation whose opcode `is_wanted`, with all its memory in address space 0.
fn generated(stream: u64, is_wanted: fn(&str) -> bool) -> String {
    let draw = |random: &mut fastrand::Rng| match random.u32(..8) {
        0 => Shape::scalar(random.choice([256, 300, 512]).unwrap()),
        1 | 2 => Shape {
            bits: random.choice([1, 5, 8, 16, 24, 32]).unwrap(),
            lanes: random.u32(2..=5),
        },
        _ => Shape::scalar(random.u32(1..=130)),
    };
    let opcode_of = |function: &str| {
        function["---\nname: ".len()..]
            .split("_v")
            .next()
            .unwrap()
            .to_owned()
    };
    let mut functions = operations::functions(&mut random(stream), &draw);
    functions.retain(|function| is_wanted(&opcode_of(function)));
    let mut source = functions.concat();
    for space in [1, 3, 5] {
        source = source
            .replace(&format!("(p{space})"), "(p0)")
            .replace(&format!(", addrspace {space}"), "");
    }
    source
        .replace("$vgpr0_vgpr1", "$rdi")
        .replace("$vgpr2_vgpr3", "$rsi")
        .replace("$vgpr4", "$rdx")
        .replace("S_ENDPGM", "RET")
}

fn is_on_integers(opcode: &str) -> bool {
    let is_on_floats = opcode.starts_with('f') && !opcode.starts_with("fsh") && opcode != "freeze"
        || ["tofp", "_f", "strict", "intrinsic"]
            .iter()
            .any(|word| opcode.contains(word));
    !is_on_floats && !["addrspace_cast", "dyn_stackalloc"].contains(&opcode)
}

fn validate(options: &str, source: impl AsRef<[u8]>) {
    run(
        GMIR,
        &format!("validate --strict --trials 12 {options} -"),
        source,
    )
    .ok();
}

fn validate_on_toy(word_bits: u32, byte_order: &str, source: impl AsRef<[u8]>) {
    let rules = toy_rules(word_bits, byte_order);
    validate(&format!("--rules {}", rules.path().display()), source);
}

#[test]
fn a_word_of_8_bits() {
    validate_on_toy(8, "little", generated(10, is_on_integers));
}

#[test]
fn a_word_of_16_bits_in_big_endian_order() {
    validate_on_toy(16, "big", generated(11, is_on_integers));
}

#[test]
fn a_word_of_64_bits_in_either_order() {
    validate_on_toy(64, "little", generated(12, is_on_integers));
    validate_on_toy(64, "big", generated(13, is_on_integers));
}

#[test]
fn x86() {
    let is_wanted = |opcode: &str| !opcode.contains("addrspace") && !opcode.contains("stackalloc");
    validate(
        "-mtriple=x86_64-linux-gnu -mcpu=x86-64-v2",
        generated(14, is_wanted),
    );
}

#[test]
fn aarch64() {
    let is_wanted = |opcode: &str| !opcode.contains("addrspace") && !opcode.contains("stackalloc");
    let source = generated(15, is_wanted)
        .replace("$rdi", "$x0")
        .replace("$rsi", "$x1")
        .replace("$rdx", "$x2")
        .replace("RET 0", "RET_ReallyLR");
    validate("-mtriple=aarch64-linux-gnu", source);
}

#[test]
fn a_count_may_be_larger_than_a_word_holds() {
    for opcode in ["G_CTLZ", "G_CTTZ"] {
        let body = format!(
            "%0:_(s8) = COPY $r0; %1:_(s256) = G_ZEXT %0; %2:_(s16) = {opcode} %1;\
             %3:_(s8), %4:_(s8) = G_UNMERGE_VALUES %2; $r0 = COPY %3; $r1 = COPY %4"
        );
        validate_on_toy(8, "little", function(&body));
    }
}

#[test]
fn the_first_word_in_big_endian_memory_is_the_highest() {
    let body = "%0:_(p0) = COPY $r0; %1:_(s32) = G_LOAD %0 :: (load (s32));\
                %low:_(s16), %high:_(s16) = G_UNMERGE_VALUES %1; $r1 = COPY %high";
    let source = format!(
        "--- |\n  target datalayout = \"E\"\n  define void @f() {{ ret void }}\n...\n{}",
        function(body)
    );
    let rules = toy_rules(16, "little");
    let options = format!("--rules {} -run-pass=legalizer", rules.path().display());
    let legalized = run(crate::support::LLC, &options, source).ok();
    assert!(
        legalized.contains("G_LOAD %0") && !legalized.contains("G_PTR_ADD"),
        "{legalized}"
    );
}
