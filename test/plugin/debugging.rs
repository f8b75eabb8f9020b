//! Debug information through the plugin, beside SelectionDAG's.

use std::collections::BTreeSet;
use std::path::Path;

use crate::support::{folder, run, run_in};
use crate::{has_plugin_and, library};

const SOURCE: &str = include_str!("debugging.c");
const CPUS: [&str; 3] = ["aarch64-linux-gnu", "riscv64-linux-gnu", "x86_64-linux-gnu"];

fn through_gmir() -> String {
    let checks = "-mllvm -global-isel-abort=1 -mllvm -verify-machineinstrs";
    format!("-fplugin={} -mllvm -global-isel {checks}", library())
}

fn compile(folder: &Path, flags: &str) {
    run_in(
        folder,
        "clang-22",
        &format!("{flags} -x c - -o made"),
        SOURCE,
    )
    .ok();
}

fn dump(flags: &str, what: &str) -> String {
    let folder = folder(&[]);
    compile(folder.path(), &format!("-O2 -g -c {flags}"));
    run_in(
        folder.path(),
        "llvm-dwarfdump-22",
        &format!("{what} made"),
        "",
    )
    .ok()
}

#[test]
fn variables_are_covered_about_as_well_as_by_selectiondag() {
    if !has_plugin_and(&["clang-22", "llvm-dwarfdump-22"]) {
        return;
    }
    let coverage = |flags: &str| {
        let figures: serde_json::Value =
            serde_json::from_str(&dump(flags, "--statistics")).unwrap();
        let bytes =
            |what| figures[format!("sum_all_variables(#bytes in parent scope{what})")].as_f64();
        100.0 * bytes(" covered by DW_AT_location").unwrap() / bytes("").unwrap()
    };
    for target in CPUS {
        let theirs = coverage(&format!("-target {target}"));
        let ours = coverage(&format!("-target {target} {}", through_gmir()));
        assert!(ours > theirs - 2.0, "{target}: {ours} against {theirs}");
    }
}

#[test]
fn a_parameter_of_any_size_is_known_at_entry() {
    if !has_plugin_and(&["clang-22", "llvm-dwarfdump-22"]) {
        return;
    }
    for target in CPUS {
        let flags = format!("-target {target} -ffunction-sections {}", through_gmir());
        let described = dump(&flags, "--name=narrow --show-children");
        let parameters: Vec<&str> = described
            .split("DW_TAG_")
            .filter(|it| it.starts_with("formal_"))
            .collect();
        assert_eq!(parameters.len(), 5);
        for parameter in parameters {
            let is_known = parameter.contains("[0x0000000000000000, ")
                || parameter.contains("location\t(DW_OP");
            assert!(is_known, "{target}: {parameter}");
        }
    }
}

#[test]
fn a_line_whose_sum_is_regrouped_keeps_a_stop() {
    if !has_plugin_and(&["clang-22", "llvm-dwarfdump-22"]) {
        return;
    }
    let line = SOURCE
        .lines()
        .position(|it| it.contains("a = c + 1"))
        .unwrap()
        + 1;
    let table = dump(
        &format!("-target {} {}", CPUS[0], through_gmir()),
        "--debug-line",
    );
    let stop = regex::Regex::new(&format!(r"(?m)^0x\w+ +{line} .*is_stmt")).unwrap();
    assert!(stop.is_match(&table), "{table}");
}

#[test]
fn debug_information_changes_no_instruction() {
    if !has_plugin_and(&["clang-22"]) {
        return;
    }
    for target in CPUS
        .into_iter()
        .chain(["amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib"])
    {
        let [plain, debug] = ["", "-g"].map(|flag| {
            let flags = format!(
                "-target {target} -O2 {flag} {} -x c -S - -o -",
                through_gmir()
            );
            run("clang-22", &flags, SOURCE).ok()
        });
        assert_eq!(instructions(&plain), instructions(&debug), "{target}");
    }
}

#[test]
fn a_variable_is_found_past_a_cast_of_a_vector() {
    if !has_plugin_and(&["clang-22"]) {
        return;
    }
    let source = "typedef int words __attribute__((vector_size(16)));
        typedef short halves __attribute__((vector_size(16)));
        halves f(words x, words y, halves z) {
            halves cast = (halves)(x + y);
            return cast * z;
        }";
    let flags = format!(
        "-target x86_64-linux-gnu -O2 -g {} -x c -S - -o -",
        through_gmir()
    );
    let assembly = run("clang-22", &flags, source).ok();
    assert!(assembly.contains("f:cast <- $xmm0"), "{assembly}");
}

#[test]
fn a_piece_that_the_selector_folds_has_no_value() {
    if !has_plugin_and(&["clang-22"]) {
        return;
    }
    let source = "typedef int words __attribute__((vector_size(8)));
        long f(words *p, int *q) {
            words sum = *p + 1;
            *q = sum[1];
            return sum[0];
        }";
    let flags = format!(
        "-target riscv64-linux-gnu -O2 -g {} -x c -S - -o -",
        through_gmir()
    );
    let assembly = run("clang-22", &flags, source).ok();
    let kept = "f:sum <- [DW_OP_LLVM_fragment 32 32] $x";
    assert!(assembly.contains(kept), "{assembly}");
}

pub fn instructions(assembly: &str) -> Vec<&str> {
    let lines = assembly.lines().filter_map(|line| line.strip_prefix('\t'));
    let code = lines.filter(|line| line.starts_with(char::is_alphabetic));
    code.map(|line| line.split([';', '#']).next().unwrap().trim_end())
        .collect()
}

/// Unoptimized code has every variable right.
#[test]
fn a_debugger_reads_the_true_values() {
    if !cfg!(target_arch = "x86_64") || !has_plugin_and(&["clang-22", "gdb"]) {
        return;
    }
    let script = "break stop\ncommands\nsilent\nup-silently\necho stop\\n\ninfo args\ninfo locals\ncontinue\nend\nrun\n";
    let folder = folder(&[("script", script)]);
    let seen = |flags: &str| -> BTreeSet<(usize, String)> {
        compile(folder.path(), &format!("-g {flags}"));
        let said = run_in(folder.path(), "gdb", "-nx -batch -x script made", "").ok();
        let mut seen = BTreeSet::new();
        for (stop, lines) in said.split("stop\n").enumerate() {
            // An address differs from build to build.
            let values = lines
                .lines()
                .filter(|it| it.contains(" = ") && !it.contains("= 0x"));
            seen.extend(
                values
                    .filter(|it| !it.contains("optimized out"))
                    .map(|it| (stop, it.to_owned())),
            );
        }
        seen
    };
    let (truth, ours) = (seen("-O0"), seen(&format!("-O2 {}", through_gmir())));
    assert_eq!(
        Vec::from_iter(ours.difference(&truth)),
        Vec::<&(usize, String)>::new()
    );
    for value in [
        "c = -3 '\\375'",
        "s = -300",
        "sum = 78",
        "ninth = 9",
        "point = {x = 3, y = 4, z = 5}",
    ] {
        assert!(ours.iter().any(|it| it.1 == value), "{value}: {ours:?}");
    }
}
