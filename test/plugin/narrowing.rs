//! The flags that narrow a fault down: gmir's own, and LLVM's for each pass.

use crate::support::{LLC, function, run};
use crate::{GFX9, has_plugin_and, llc};

const AARCH64: &str = "-mtriple=aarch64";

/// The rule `select_same` fires once in each function.
fn two_selects() -> String {
    let named = |name| {
        let body = "%x:_(s32) = COPY $w0; %d:_(s1) = G_TRUNC %x; \
            %r:_(s32) = G_SELECT %d, %x, %x; $w0 = COPY %r";
        function(body).replace("name: f", &format!("name: {name}"))
    };
    named("f") + &named("g")
}

const TWO_SUMS: &str = "
define i64 @first(i64 %a, i64 %b) {
  %r = add i64 %a, %b
  ret i64 %r
}
define i32 @second(i32 %a, i32 %b, i32 %c) {
  %d = sub i32 %a, %b
  %r = add i32 %d, %b
  %s = mul i32 %r, 8
  ret i32 %s
}";

#[test]
fn the_tools_turn_rules_off_and_count_rewrites_through_the_file() {
    let selects_left = |flags: &str| {
        let flags = format!("{AARCH64} -run-pass=prelegalizer-combiner/combine {flags}");
        let output = run(LLC, &flags, two_selects()).ok();
        output.matches("G_SELECT").count()
    };
    assert_eq!(selects_left(""), 0);
    assert_eq!(selects_left("--limit 0"), 2);
    assert_eq!(selects_left("--limit 1 -j 2"), 1);
    assert_eq!(selects_left("--limit 2"), 0);
    assert_eq!(selects_left("--disable select_true,select_same"), 2);
    assert_eq!(selects_left("--disable prelegalizer-combiner"), 2);
    assert_eq!(selects_left("--disable postlegalizer-combiner/combine"), 0);
    // A HIP compile gives the same flags to the host's target and the device's.
    assert_eq!(selects_left("--disable lower-pressure"), 0);
    for (name, message) in [
        ("select_sane", "did you mean `select_same`?"),
        ("legalizer", "all later passes need it"),
        ("integer.rules:1", "no rule of a table starts there"),
    ] {
        let flags = format!("{AARCH64} --disable {name}");
        run(LLC, &flags, two_selects()).fails_with(1, message);
    }
}

#[test]
fn only_takes_the_functions_that_match() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let told = |flags: &str| {
        let flags = format!("{GFX9} -global-isel-abort=0 -pass-remarks=gmir {flags}");
        llc(&flags, TWO_SUMS).err
    };
    let one = told("-gmir-only=^sec");
    assert!(one.contains("second") && !one.contains("first"), "{one}");
    assert!(told("-gmir-only-in=stdin").contains("first"));
    assert_eq!(told("-gmir-only-in=other.c"), "");
    assert!(told("-gmir-only=(").contains("has no regular expression"));
}

#[test]
fn a_limit_and_a_name_stop_the_rewrites_that_remarks_list() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let rewrites = |flags: &str| -> Vec<String> {
        let ran = llc(
            &format!("{GFX9} -pass-remarks-analysis=gmir {flags}"),
            TWO_SUMS,
        );
        assert!(ran.err.contains("table: `"), "{}", ran.err);
        let lines = ran.err.lines().filter_map(|it| it.split_once("rewrite "));
        lines.map(|(_, rest)| rest.to_owned()).collect()
    };
    let all = rewrites("");
    assert_eq!(rewrites("-gmir-limit=3"), all[..3]);
    assert!(rewrites("-gmir-limit=0").is_empty());
    let names = |it: &String| it.contains("`lower-pressure` [legalize-rules/amdgpu/passes.rules:");
    assert!(all.iter().any(names), "{all:?}");
    assert!(!rewrites("-gmir-disable=lower-pressure").iter().any(names));

    let misspelt = format!("{GFX9} -gmir-disable=lower-presure");
    llc(&misspelt, TWO_SUMS).fails_with(1, "did you mean `lower-pressure`?");
    let unsafe_choice = llc(&format!("{GFX9} -gmir-disable=box-floats"), TWO_SUMS);
    assert!(unsafe_choice.err.contains("may give wrong code"));
}

#[test]
fn llvm_prints_and_bisects_each_pass() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let flags = format!("{GFX9} -print-after-all -filter-print-funcs=first");
    let printed = llc(&flags, TWO_SUMS).err;
    let after = |pass| {
        let heading = format!("IR Dump After gmir: {pass} ***");
        assert_eq!(printed.matches(&heading).count(), 1, "{pass}");
        let (_, rest) = printed.split_once(&heading).unwrap();
        rest.split("IR Dump").next().unwrap()
    };
    assert!(after("prelegalizer-combiner/combine").contains("G_ADD"));
    assert!(after("legalizer/legalize").contains("G_UADDO"));

    let bisected = |limit: i32| {
        let flags = format!("{GFX9} -opt-bisect-limit={limit} -pass-remarks-analysis=gmir");
        let ran = llc(&flags, TWO_SUMS);
        assert_eq!(ran.code, Some(0), "{}", ran.err);
        ran.err
    };
    let pass = "gmir: amdgpu-valu-combiner/lower-pressure on function (first)";
    let line = |text: &str| {
        text.lines()
            .find(|it| it.ends_with(pass))
            .unwrap()
            .to_owned()
    };
    let (all, none) = (bisected(i32::MAX), bisected(0));
    assert!(line(&all).starts_with("BISECT: running") && all.contains("rewrite 1:"));
    assert!(line(&none).starts_with("BISECT: NOT running") && !none.contains("rewrite 1:"));
}

#[test]
fn statistics_count_the_rules_that_fired() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let counted = llc(&format!("{GFX9} -stats"), TWO_SUMS).err;
    for row in [
        r"2 gmir - `lower-pressure`",
        r"1 gmir - `.*` \[legalize-rules/amdgpu/integer.rules:\d+\] in legalizer/legalize",
    ] {
        assert!(
            regex::Regex::new(row).unwrap().is_match(&counted),
            "{counted}"
        );
    }
}
