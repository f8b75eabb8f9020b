//! `gmir bisect`

use super::Site;
use crate::has_plugin_and;

/// Two files have a `step`, and the names of others begin alike.
const MAIN: &str = "
int other(int);
__attribute__((noinline)) static int step(int x) { return (x * 9 + 3) ^ 0x1234567; }
int step_twice(int x) { return step(step(x)); }
int ste(int x) { return x / 7; }
int main(int count, char **words) { return step(count) != 0x123456b || other(count) != 4; }
";
const OTHER: &str = "
__attribute__((noinline)) static int step(int x) { return __builtin_popcount(x) + x * 3; }
int other(int x) { return step(x); }
";

fn site() -> Option<Site> {
    let has_tools = cfg!(target_arch = "x86_64") && has_plugin_and(&["clang-22"]);
    has_tools.then(|| Site::new(&[("main.c", MAIN), ("other.c", OTHER)]).with_rules())
}

fn bisect(flags: &str) -> String {
    format!(r#"gmir bisect -- sh -c 'gmir cc {flags} -Werror -O2 main.c other.c && ./a.out'"#)
}

const WITH_RULES: &str = r#"-gmir-rules="$RULES""#;

#[test]
fn a_wrong_combiner_rule_is_named() {
    let Some(site) = site() else { return };
    let report = site.sh(&bisect(WITH_RULES)).ok();
    for part in [
        "Function: step in main.c\n",
        ": `planted` [",
        "generic/combine/planted.rules:3] in prelegalizer-combiner/combine\n",
        "The whole command passes with -gmir-disable=planted\n",
    ] {
        assert!(report.contains(part), "{part}\n{report}");
    }
}

#[test]
fn a_wrong_rule_of_a_table_is_named() {
    let Some(site) = site() else { return };
    let path = "legalize-rules/x86/integer.rules";
    let rules = std::fs::read_to_string(path).unwrap();
    let (head, _) = rules.split_once("\nG_CTPOP {\n").unwrap();
    let wrong = "(x) => (G_ADD x, x)  for (s32, s32)";
    site.write(
        path,
        &rules.replacen("\nG_CTPOP {\n", &format!("\nG_CTPOP {{\n{wrong}\n"), 1),
    );
    let report = site
        .sh(&bisect(&format!("{WITH_RULES} -gmir-disable=planted")))
        .ok();
    let place = format!("x86/integer.rules:{}]", head.split('\n').count() + 2);
    for part in [
        "Function: step in other.c\n",
        "Rule: `(x) => (G_ADD x, x)",
        &place,
    ] {
        assert!(report.contains(part), "{part}\n{report}");
    }
}

#[test]
fn a_command_with_no_fault_of_gmirs_is_told_apart() {
    let Some(site) = site() else { return };
    site.sh(&bisect("")).fails_with(1, "no fault to find");
    let always = "gmir bisect -- sh -c 'gmir cc -c flip.c; echo it broke; false'";
    site.sh(always)
        .fails_with(1, "takes no function.\n  it broke");
    let once = "gmir bisect -- sh -c 'test -f other.o || gmir cc -c other.c'";
    site.sh(once).fails_with(2, "compile anew each time");
}
