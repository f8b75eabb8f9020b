//! One set of flags for each step of a build, and the launcher.

use super::Site;
use crate::has_plugin_and;

/// gmir leaves `odd` to SelectionDAG.
const MAIN: &str = r#"#include <stdio.h>
int flip(int), seven(void), eight(void);
__attribute__((preserve_most, weak)) void odd(void) {}
int main(int count, char **words) { printf("%x %d %d\n", flip(count), seven(), eight()); }
"#;

const WITH_PLANTED: &str = "7654320 7 8\n";

fn with_assembly() -> Site {
    let returning = |name, value| {
        format!(
            ".globl {name}\n{name}: mov ${value}, %eax\nret\n.section .note.GNU-stack,\"\",@progbits\n"
        )
    };
    let (seven, eight) = (returning("seven", "7"), returning("eight", "EIGHT"));
    let eight = format!("#define EIGHT 8\n{}", eight.replace("$EIGHT", "$(EIGHT)"));
    Site::new(&[("main.c", MAIN), ("seven.s", &seven), ("eight.S", &eight)]).with_rules()
}

fn can_run_x86(programs: &[&str]) -> bool {
    cfg!(target_arch = "x86_64")
        && has_plugin_and(&["clang-22", "ld.lld-22"])
        && has_plugin_and(programs)
}

#[test]
fn the_same_flags_compile_assemble_and_link() {
    if !can_run_x86(&["ld.bfd", "ld.gold"]) {
        return;
    }
    let site = with_assembly();
    let clang = r#"clang-22 $(gmir plugin -- -gmir-rules="$RULES") -O2 -Werror"#;
    site.quiet(&format!("{clang} -c seven.s eight.S"));
    for (lto, linkers) in [
        ("", "bfd lld"),
        ("-flto=thin", "bfd lld"),
        ("-flto", "gold lld"),
    ] {
        site.quiet(&format!("{clang} {lto} -c main.c flip.c"));
        for linker in linkers.split(' ') {
            let link =
                format!("{clang} {lto} -fuse-ld={linker} main.o flip.o seven.o eight.o; ./a.out");
            assert_eq!(site.quiet(&link), WITH_PLANTED, "{link}");
        }
    }
}

#[test]
fn a_link_without_the_flags_says_that_gmir_did_not_run() {
    if !can_run_x86(&[]) {
        return;
    }
    let site = with_assembly();
    site.quiet("gmir cc -O2 -flto=thin -c main.c flip.c seven.s eight.S");
    let ran = site.sh("clang-22 -fuse-ld=lld *.o; ./a.out");
    assert_eq!(ran.err.matches("warning: ").count(), 1, "{}", ran.err);
    assert!(ran.err.contains("gmir did not run"), "{}", ran.err);
    assert_eq!(ran.ok(), "1234566 7 8\n");
    let symbols = site.quiet("gmir cc -fuse-ld=lld *.o; nm a.out");
    assert!(
        symbols.contains("main") && !symbols.contains("gmir"),
        "{symbols}"
    );
}

#[test]
fn cmake_builds_with_thin_lto_and_hip() {
    if !can_run_x86(&["cmake", "make"]) {
        return;
    }
    let site = Site::new(&[]).with_rules();
    site.quiet(
        r#"export CFLAGS="-gmir-rules='$RULES'" CXXFLAGS="-gmir-rules='$RULES'"
        CC="gmir cc" cmake -DCMAKE_CXX_COMPILER=gmir-c++ -B build
        cmake --build build -j 2"#,
    );
    assert_eq!(site.quiet("build/program"), "7654320 7654320\n");
    assert!(site.shows_planted_rule("build/libkernel.a"));
}

#[test]
fn device_code_that_is_made_at_the_link_goes_through_gmir() {
    if !has_plugin_and(&["clang-22", "ld.lld-22", "clang-linker-wrapper-22"]) {
        return;
    }
    let site = Site::new(&[]).with_rules();
    let clang = r#"clang-22 $(gmir plugin -- -gmir-rules="$RULES") --offload-arch=gfx900 -O2 -Werror -fPIC"#;
    for (language, source, link) in [
        ("-fgpu-rdc", "kernel.hip", "--hip-link -no-hip-rt"),
        (
            "-fgpu-rdc --no-offload-new-driver",
            "kernel.hip",
            "--hip-link -no-hip-rt",
        ),
        ("-fopenmp", "offload.c", "-nostdlib -nogpulib"),
    ] {
        site.quiet(&format!(
            "{clang} {language} -nogpulib -nogpuinc -c {source} -o device.o
            {clang} {language} {link} -shared device.o -o device.so"
        ));
        assert!(site.shows_planted_rule("device.so"), "{language}");
    }
}

#[test]
fn llc_and_lld_take_the_plugins_own_flags() {
    if !can_run_x86(&["llc-22"]) {
        return;
    }
    let site = Site::new(&[]).with_rules();
    site.quiet("clang-22 -O2 -flto -fPIC -c flip.c");
    let flags = r#"-- -gmir-rules="$RULES""#;
    for host in [
        format!("llc-22 $(gmir plugin llc {flags}) -filetype=obj"),
        format!("ld.lld-22 $(gmir plugin lld {flags}) -shared"),
    ] {
        site.quiet(&format!("{host} flip.o -o made"));
        assert!(site.shows_planted_rule("made"), "{host}");
    }
    let ran = site.sh("ld.lld-22 $(gmir plugin lld -- -gmir-validate) -shared flip.o");
    assert!(ran.err.ends_with(" 0 differ\n"), "{}", ran.err);
}

#[test]
fn clang_stops_at_a_fallback_if_it_is_told_to() {
    if !can_run_x86(&[]) {
        return;
    }
    let site = with_assembly();
    for command in [
        "clang-22 $(gmir plugin -- -global-isel-abort=1) -c main.c",
        "clang-22 $(gmir plugin) -mllvm -global-isel-abort=1 -c main.c",
        "gmir cc -mllvm -global-isel-abort=1 -flto -fuse-ld=lld -shared -fPIC main.c",
    ] {
        let ran = site.sh(command);
        assert!(
            ran.code != Some(0) && ran.err.contains("preserve_mostcc"),
            "{}",
            ran.err
        );
    }
}

#[test]
fn the_launcher_answers_what_a_configure_script_asks() {
    if !has_plugin_and(&["clang-22"]) {
        return;
    }
    let site = Site::new(&[
        ("flip.h", "int flip(int);\n"),
        ("words", "-c flip.c -o 'from words.o'"),
    ]);
    assert!(site.quiet("gmir cc --version").contains("clang version 22"));
    assert!(site.sh("gmir-c++ -v").err.contains("clang version 22"));
    assert_eq!(
        site.quiet("echo __clang_major__ | gmir cc -Werror -E -P -")
            .trim(),
        "22"
    );
    site.quiet("gmir cc -Werror flip.h -o flip.pch; gmir cc -Werror -xc-header flip.h -o flip.pch");
    site.quiet("gmir cc -Werror @words; test -f 'from words.o'");
    site.sh("echo 'int x = ;' | gmir cc -xc -c -")
        .fails_with(1, "expected expression");
    site.sh("GMIR_CLANG=missing gmir cc")
        .fails_with(2, "cannot run `missing`");
}

#[test]
fn a_cache_serves_nothing_that_other_rules_made() {
    if !can_run_x86(&["ccache"]) {
        return;
    }
    let site = Site::new(&[]).with_rules();
    let compile = r#"ccache clang-22 $(gmir plugin -- -gmir-rules="$RULES") -O2 -c flip.c"#;
    site.quiet(compile);
    assert!(site.shows_planted_rule("flip.o"));
    site.quiet(&format!(
        r#"rm "$RULES/generic/combine/planted.rules"; {compile}"#
    ));
    assert!(!site.shows_planted_rule("flip.o"));
}

#[test]
fn gmir_test_takes_the_library_after_a_space() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let test = "; RUN: llc -global-isel -mtriple=aarch64 -pass-remarks=gmir %s -o /dev/null 2>&1 | grep 'gmir took f'\n\
        define void @f() {\n  ret void\n}\n";
    let site = Site::new(&[("f.ll", test)]);
    for words in [
        "--plugin '../my tools/libgmir_llvm.so' f.ll",
        "--plugin f.ll",
    ] {
        let report = site.quiet(&format!("gmir test {words}"));
        assert!(report.starts_with("1 passed in"), "{report}");
    }
    site.sh("gmir test --plugin missing.so f.ll")
        .fails_with(2, "no plugin is at `missing.so`");
}
