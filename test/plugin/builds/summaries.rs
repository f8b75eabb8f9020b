//! `gmir summary`

use super::Site;
use crate::has_plugin_and;

const MAKEFILE: &str = "
all.so: flip.o odd.o
\t$(CC) $(CFLAGS) -shared -fuse-ld=lld -nostdlib $^ -o $@
";

const ODD: &str = "
__attribute__((ms_abi)) void windows(void) {}
__attribute__((preserve_most)) void first(void) {}
__attribute__((preserve_most)) void second(void) {}
";

const FLAGS: &str = "-target x86_64-linux-gnu -O2 -fPIC -Werror";

fn site() -> Option<Site> {
    let has_tools = has_plugin_and(&["clang-22", "ld.lld-22", "make"]);
    has_tools.then(|| Site::new(&[("Makefile", MAKEFILE), ("odd.c", ODD)]))
}

#[track_caller]
fn check(summary: &str) {
    let lines: Vec<&str> = summary.lines().map(str::trim).collect();
    assert_eq!(lines.len(), 6, "{summary}");
    assert_eq!(lines[0], "gmir took 1 of 4 functions (25%).");
    assert!(
        lines[2].starts_with("2  ") && lines[2].contains("preserve_most"),
        "{summary}"
    );
    assert_eq!(lines[3], "in first, second");
    assert!(
        lines[4].starts_with("1  ") && lines[4].contains("win64cc"),
        "{summary}"
    );
}

#[test]
fn a_build_is_summed_up_as_it_runs_or_from_its_records() {
    let Some(site) = site() else { return };
    for lto in ["", "-flto=thin"] {
        let make = format!("make -s -B -j 2 CC='gmir cc' CFLAGS='{FLAGS} {lto}");
        check(&site.quiet(&format!("gmir summary -- {make}'")));
        check(&site.quiet(&format!(
            "rm -f *.yaml; {make} -fsave-optimization-record'; gmir summary"
        )));
    }
}

#[test]
fn a_build_that_gmir_did_not_see_is_an_error() {
    let Some(site) = site() else { return };
    let plain = format!("gmir summary -- make -s CC=clang-22 CFLAGS='{FLAGS}'");
    site.sh(&plain).fails_with(1, "gmir saw no function");
    site.sh("gmir summary")
        .fails_with(1, "-fsave-optimization-record");
    site.sh("gmir summary missing").fails_with(2, "missing");
    site.sh("gmir summary -- sh -c 'gmir cc -c flip.c; false'")
        .fails_with(1, "the command failed");
}

#[test]
fn clang_shows_the_remarks() {
    let Some(site) = site() else { return };
    let said = site
        .sh(&format!(
            "gmir cc {FLAGS} -c flip.c odd.c -Rpass=gmir -Rpass-missed=gmir"
        ))
        .err;
    assert!(
        said.contains("flip.c:1:") && said.contains("gmir took flip [-Rpass=gmir]"),
        "{said}"
    );
    assert_eq!(said.matches("[-Rpass-missed=gmir]").count(), 3, "{said}");
}
