//! x86 code runs on this processor, and must agree with gmir's interpreter and with llc-22's default selector.
#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

#[path = "../support/mod.rs"]
mod support;
mod system;

use gmir::internal::semantics::Interpreter;
use gmir::pipeline::Pipeline;
use support::{LLC, folder, has, run, run_in};

const BYTES: usize = 32;
const TRIALS: usize = 12;
const EVERY_VECTOR: &str = "-gmir-add-rules=test/x86/Inputs/every-vector";
const ALL_PASSES: &str = "prelegalizer-combiner,legalizer,postlegalizer-combiner";

/// Calls each function on the bytes that it reads, and prints what the function stores.
const HARNESS: &str = "#include <stdio.h>
extern void (*const all[])(void *, void *);
int main(void) {
    _Alignas(32) unsigned char in[128];
    while (fread(in, 1, 128, stdin) == 128)
        for (int f = 0; all[f]; f++) {
            _Alignas(32) unsigned char out[32] = {0};
            all[f](in, out);
            fwrite(out, 1, 32, stdout);
        }
}";

/// A type, and code that makes `%r` of it from `%a` to `%d`. `T` stands for the type, and `B` for its comparison's.
fn cases() -> Vec<(&'static str, String)> {
    let integers = [
        "i8",
        "i24",
        "i64",
        "i80",
        "i128",
        "i200",
        "<16 x i8>",
        "<4 x i8>",
        "<8 x i16>",
        "<4 x i32>",
        "<8 x i32>",
        "<2 x i64>",
        "<32 x i8>",
        "<16 x i16>",
        "<4 x i64>",
    ];
    let on_integers = [
        "%r = add T %a, %b",
        "%r = mul T %a, %b",
        "%n = and T %b, splat (E 7)\n%r = ashr T %a, %n",
        "%r = lshr T %a, splat (E 3)",
        "%n = or T %b, splat (E 1)\n%r = udiv T %a, %n",
        "%r = srem T %a, splat (E 7)",
        "%r = call T @llvm.smin(T %a, T %b)",
        "%r = call T @llvm.umax(T %a, T %b)",
        "%r = call T @llvm.sadd.sat(T %a, T %b)",
        "%r = call T @llvm.ctpop(T %a)",
        "%r = call T @llvm.fshl(T %a, T %b, T %c)",
        "%t = icmp ult T %a, %b\n%r = select B %t, T %c, T %d",
        "%r = call T @llvm.abs(T %a, i1 false)",
        "%n = sub T %a, %b\n%r = ashr T %n, splat (E 5)",
        "%t = icmp sge T %a, %b\n%r = sext B %t to T",
    ];
    let on_floats = [
        "%r = fdiv T %a, %b",
        "%r = frem T %a, %b",
        "%r = call T @llvm.floor(T %a)",
        "%r = call T @llvm.fma(T %a, T %b, T %c)",
        "%t = fcmp olt T %a, %b\n%r = select B %t, T %a, T %b",
        "%t = fcmp one T %a, %b\n%r = select B %t, T %c, T %d",
        CHAIN,
    ];
    let mut cases: Vec<_> = integers
        .iter()
        .flat_map(|&ty| on_integers.map(|code| (ty, code.to_owned())))
        .collect();
    // llc's default selector has no funnel shift at this width.
    cases.retain(|(ty, code)| !(*ty == "i200" && code.contains("fshl")));
    cases.extend(
        FLOATS
            .iter()
            .flat_map(|&ty| on_floats.map(|code| (ty, code.to_owned()))),
    );
    let mut random = fastrand::Rng::with_seed(3);
    for (ty, lanes) in [
        ("<2 x i64>", 2),
        ("<4 x i32>", 4),
        ("<8 x i16>", 8),
        ("<16 x i8>", 16),
        ("<8 x i32>", 8),
        ("<4 x i64>", 4),
        ("<16 x i16>", 16),
        ("<32 x i8>", 32),
    ]
    .repeat(6)
    {
        let mask: Vec<String> = (0..lanes)
            .map(|_| format!("i32 {}", random.u32(..2 * lanes)))
            .collect();
        let other = ["%b", "%a", "zeroinitializer"][random.usize(..3)];
        cases.push((
            ty,
            format!(
                "%r = shufflevector T %a, T {other}, <{lanes} x i32> <{}>",
                mask.join(", ")
            ),
        ));
    }
    cases
}

const FLOATS: [&str; 6] = [
    "float",
    "double",
    "<4 x float>",
    "<2 x double>",
    "<8 x float>",
    "<4 x double>",
];
const CHAIN: &str = "%s = fcmp fast olt T %a, %b\n%x = select fast B %s, T %a, T %b\n%t = fcmp fast olt T %x, %c\n%y = select fast B %t, T %x, T %c
    %u = fcmp fast olt T %y, %d\n%r = select fast B %u, T %y, T %d";

fn module(cases: &[(&str, String)]) -> String {
    let function = |(number, (ty, code)): (usize, &(&str, String))| {
        let (lanes, lane) = ty
            .trim_matches(['<', '>'])
            .split_once(" x ")
            .unwrap_or(("", ty));
        let loads: String = (0..)
            .zip("abcd".chars())
            .map(|(at, name)| {
                format!(
                    "%p{name} = getelementptr i8, ptr %in, i64 {}\n%{name} = load T, ptr %p{name}, align 16\n",
                    BYTES * at
                )
            })
            .collect();
        let mut text = format!(
            "define void @f{number}(ptr %in, ptr %out) nounwind {{\n{loads}{code}\nstore T %r, ptr %out, align 16\nret void\n}}\n"
        );
        if lanes.is_empty() {
            text = regex::Regex::new(r"splat \(E (\d+)\)")
                .unwrap()
                .replace_all(&text, "$1")
                .into_owned();
        }
        text.replace('T', ty).replace('E', lane).replace(
            'B',
            &if lanes.is_empty() {
                "i1".to_owned()
            } else {
                format!("<{lanes} x i1>")
            },
        )
    };
    cases.iter().enumerate().map(function).collect()
}

/// If not, says that those runs are skipped.
fn can_run_v3() -> bool {
    let can = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2");
    if !can {
        eprintln!("skipped: this processor cannot run x86-64-v3");
    }
    can
}

fn through_gmir(flags: &str, passes: &str, ir: &str) -> (String, String) {
    let mir = run(
        "llc-22",
        &format!("{flags} -global-isel -stop-before=legalizer -o -"),
        ir,
    )
    .ok();
    let legal = run(
        LLC,
        &format!("{flags} -run-pass={passes} -verify-machineinstrs"),
        &mir,
    )
    .ok();
    (mir, legal)
}

#[test]
fn native_results_agree() {
    if !has(&["llc-22", "cc"]) {
        return;
    }
    let cases = cases();
    let mut random = fastrand::Rng::with_seed(5);
    // Each word is a finite single, and each pair a finite double, so that no NaN's bits are compared.
    let inputs: Vec<u8> = (0..TRIALS * BYTES)
        .flat_map(|_| (random.u32(..) & 0x83ff_ffff | 0x4000_0000).to_le_bytes())
        .collect();
    let list: String = (0..cases.len())
        .map(|number| format!(".quad f{number}\n"))
        .collect();
    let native = |assembly: String| {
        let folder = folder(&[
            (
                "code.s",
                &format!("{assembly}\n.data\n.globl all\nall:\n{list}.quad 0\n"),
            ),
            ("main.c", HARNESS),
        ]);
        run_in(
            folder.path(),
            "cc",
            "-no-pie main.c code.s -lm -o program",
            "",
        )
        .ok();
        run(folder.path().join("program").to_str().unwrap(), "", &inputs).bytes
    };
    let mut runs = vec![("x86-64", "legalizer"), ("x86-64-v2", ALL_PASSES)];
    if can_run_v3() {
        runs.push(("sandybridge", ALL_PASSES));
        runs.push(("x86-64-v3", ALL_PASSES));
    }
    for (cpu, passes) in runs {
        let flags = format!("-mtriple=x86_64-linux-gnu -mcpu={cpu}");
        let ir = module(&cases);
        let (mir, legal) = through_gmir(&flags, passes, &ir);
        let ours = native(
            run(
                "llc-22",
                &format!(
                    "{flags} -x mir -global-isel -global-isel-abort=1 -start-after=legalizer -verify-machineinstrs -o -"
                ),
                legal,
            )
            .ok(),
        );
        let theirs = native(run("llc-22", &format!("{flags} -o -"), &ir).ok());
        assert_eq!(
            [ours.len(), theirs.len()],
            [TRIALS * cases.len() * BYTES; 2]
        );
        let plugin = std::path::Path::new(LLC).with_file_name("libgmir_llvm.so");
        let plugin = plugin.to_str().unwrap();
        if has(&[plugin]) {
            let load = format!(
                "-load={plugin} -gmir-passes={passes} {EVERY_VECTOR} -global-isel -global-isel-abort=1"
            );
            let command = format!("{flags} {load} -verify-machineinstrs -o -");
            let through_plugin = native(run("llc-22", &command, &ir).ok());
            assert!(through_plugin == theirs, "through the plugin on {cpu}");
        }
        let pipeline = Pipeline::new(&gmir::targets::x86(), "x86_64-linux-gnu", cpu, "").unwrap();
        let file = pipeline.parse(&mir).unwrap();
        for (index, (ours, theirs)) in ours.chunks(BYTES).zip(theirs.chunks(BYTES)).enumerate() {
            let trial = index / cases.len();
            let number = index % cases.len();
            let mut interpreter = Interpreter::new(pipeline.semantics());
            let pointers = [("rdi", 0x1000), ("rsi", 0x2000)];
            interpreter.registers = pointers
                .map(|(name, at)| (name.into(), vec![vec![at]]))
                .into();
            let bytes = &inputs[4 * BYTES * trial..][..4 * BYTES];
            interpreter.memory.push((0, 0x1000, bytes.to_vec()));
            let run = interpreter
                .run(&file.module, &file.functions[number])
                .unwrap();
            let interpreted: Vec<u8> = (0..BYTES as u64)
                .map(|at| run.stored(0, 0x2000 + at).unwrap_or(0))
                .collect();
            assert!(
                ours == theirs && interpreted == theirs,
                "{:?} on {cpu}:\n{ours:x?}\n{theirs:x?}\n{interpreted:x?}",
                cases[number]
            );
        }
    }
}

#[test]
fn a_chain_of_four_minima_has_depth_two() {
    if !has(&["llc-22"]) {
        return;
    }
    let pipeline = Pipeline::new(&gmir::targets::x86(), "x86_64-linux-gnu", "", "").unwrap();
    let (_, legal) = through_gmir(
        "-mtriple=x86_64-linux-gnu",
        ALL_PASSES,
        &module(&FLOATS.map(|ty| (ty, CHAIN.to_owned()))),
    );
    for function in pipeline.parse(&legal).unwrap().functions {
        let mut depths = std::collections::HashMap::new();
        for inst in function.insts() {
            let deepest = function
                .args(inst)
                .iter()
                .filter_map(|arg| depths.get(&arg.reg()?))
                .copied()
                .max()
                .unwrap_or(0);
            let depth = deepest + u32::from(function.opcode_name(inst).starts_with("MIN"));
            depths.extend(
                function
                    .defs(inst)
                    .iter()
                    .filter_map(|def| Some((def.reg()?, depth))),
            );
        }
        assert_eq!(depths.values().max(), Some(&2), "{}", function.name());
    }
}
