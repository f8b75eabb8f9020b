//! `gmir rules upgrade`, on the rule folders of the releases.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use tempfile::TempDir;

use crate::support::{GMIR, LLC, files, folder, function, run};

const RELEASES: [&str; 2] = [
    "2f5a95edf531effbae5fba819769e0dbab832289",
    "316f625f1b8c4baa8fb03325046206f3cf32d0f0",
];
const GPU: &str = "-mtriple=amdgcn-mesa-mesa3d -mcpu=fiji";

/// A folder of a release, taken from git. `None`, and a note, where the history is absent.
fn released(commit: &str, path: &str) -> Option<TempDir> {
    let archive = std::process::Command::new("git")
        .args(["archive", &format!("{commit}:{path}")])
        .output();
    let Some(archive) = archive.ok().filter(|it| it.status.success()) else {
        _ = writeln!(
            std::io::stderr(),
            "skipped a test of `gmir rules upgrade`: git has no commit {commit}"
        );
        return None;
    };
    let copy = folder(&[]);
    run(
        "tar",
        &format!("-x -C {}", copy.path().display()),
        archive.stdout,
    )
    .ok();
    Some(copy)
}

fn each_release() -> impl Iterator<Item = TempDir> {
    RELEASES
        .iter()
        .filter_map(|commit| released(commit, "legalize-rules"))
}

fn texts(root: &Path) -> BTreeMap<String, String> {
    let entry = |path: std::path::PathBuf| {
        let name = path.strip_prefix(root).unwrap().display().to_string();
        (name, std::fs::read_to_string(path).unwrap())
    };
    files(root.to_str().unwrap(), "rules")
        .into_iter()
        .map(entry)
        .collect()
}

fn edit(copy: &TempDir, name: &str, change: impl Fn(&str) -> String) {
    let path = copy.path().join(name);
    let text = std::fs::read_to_string(&path).unwrap();
    assert_ne!(change(&text), text);
    std::fs::write(path, change(&text)).unwrap();
}

/// Returns the warnings, once it has seen that a second upgrade changes nothing.
fn upgrade(dir: &Path) -> String {
    let command = format!("rules upgrade {}", dir.display());
    let first = run(GMIR, &command, "");
    let warnings = first.err.clone();
    first.ok();
    assert!(run(GMIR, &command, "").ok().ends_with("is up to date\n"));
    warnings
}

fn validate(dir: &Path, target: &str, file: &str, input: &str) {
    let command = format!(
        "validate --strict --rules {} {target} {file}",
        dir.display()
    );
    run(GMIR, &command, input).ok();
}

#[test]
fn an_unedited_folder_becomes_the_built_in_one() {
    let built_in = texts(&Path::new(env!("CARGO_MANIFEST_DIR")).join("legalize-rules"));
    for copy in each_release() {
        let flags = format!("--rules {} {GPU} examples/load.mir", copy.path().display());
        run(LLC, &flags, "").fails_with(1, "gmir rules upgrade");
        assert_eq!(upgrade(copy.path()), "");
        let mut upgraded = texts(copy.path());
        upgraded.retain(|_, text| text != "format 1\n");
        let has_target = |name: &str| copy.path().join(name.split('/').next().unwrap()).exists();
        let wanted = built_in.iter().filter(|file| has_target(file.0));
        assert!(upgraded.iter().eq(wanted));
        validate(copy.path(), GPU, "examples/load.mir", "");
    }
}

#[test]
fn comments_edits_and_line_ends_are_kept() {
    for copy in each_release() {
        let remark = |text: &str| text.replace('\n', "  # mine\n");
        edit(&copy, "x86/target.rules", |text| {
            text.replacen('\n', "\n\n# Our machine\n", 1)
        });
        edit(&copy, "generic/memory.rules", |text| {
            remark(text).replace('\n', "\r\n")
        });
        edit(&copy, "amdgpu/float.rules", |text| {
            text.replace("G_FMAD {\n", "G_FMAD {\n    refuse \"not on ours\"\n")
        });
        let remarks = |dir| {
            texts(dir)["generic/memory.rules"]
                .matches("# mine\r\n")
                .count()
        };
        let before = remarks(copy.path());
        assert_eq!(upgrade(copy.path()), "");
        assert_eq!(remarks(copy.path()), before);
        assert!(texts(copy.path())["x86/target.rules"].contains("\n# Our machine\n"));
        let product =
            function("%0:_(s32) = COPY $vgpr0; %1:_(s32) = G_FMAD %0, %0, %0; $vgpr0 = COPY %1");
        let flags = format!("--rules {} {GPU}", copy.path().display());
        run(LLC, &flags, product).fails_with(1, "not on ours");
        validate(copy.path(), GPU, "examples/load.mir", "");
    }
}

/// With each file under another name, no line can be merged.
#[test]
fn a_folder_that_cannot_be_merged_loses_its_retired_actions() {
    let floats = function(
        "%0:_(s32) = COPY $vgpr0; %1:_(s32) = COPY $vgpr1; %2:_(s32) = G_FMAD %0, %1, %1;\
         %3:_(s32) = G_FMINNUM %2, %0; $vgpr0 = COPY %3",
    );
    let sine = function("%0:_(s64) = COPY $xmm0; %1:_(s64) = G_FSIN %0; $xmm0 = COPY %1");
    for copy in each_release() {
        for name in texts(copy.path()).keys() {
            let renamed = copy.path().join(name.replace(".rules", "-ours.rules"));
            std::fs::rename(copy.path().join(name), renamed).unwrap();
        }
        upgrade(copy.path());
        assert!(texts(copy.path()).contains_key("amdgpu/admission.rules"));
        validate(copy.path(), GPU, "examples/load.mir", "");
        validate(copy.path(), GPU, "-", &floats);
        let with_banks = format!("{GPU} -run-pass=legalizer,regbankselect");
        let flags = format!("--rules {} {with_banks}", copy.path().display());
        assert!(
            run(LLC, &flags, &floats)
                .ok()
                .contains(":vgpr(s32) = G_FMUL")
        );
        assert!(
            texts(copy.path())
                .values()
                .any(|it| it.contains("16_bit_insts"))
        );
        validate(copy.path(), "-mtriple=x86_64-linux-gnu", "-", &sine);
    }
}

#[test]
fn an_edit_of_a_line_that_has_changed_is_kept_and_reported() {
    let Some(copy) = released(RELEASES[0], "legalize-rules") else {
        return;
    };
    edit(&copy, "amdgpu/float.rules", |text| {
        text.replace(
            "if t0 == s32 || t0 == s16 && has_16bit",
            "if t0 == s32 && 7 == 7",
        )
    });
    assert!(upgrade(copy.path()).contains("amdgpu"));
    assert!(texts(copy.path())["amdgpu/float.rules"].contains("7 == 7"));
    validate(copy.path(), GPU, "examples/load.mir", "");
}

#[test]
fn the_released_example_needs_no_upgrade() {
    for copy in RELEASES
        .iter()
        .filter_map(|it| released(it, "examples/rv32i"))
    {
        let (rules, example) = (copy.path().join("rules"), copy.path().join("average.mir"));
        validate(&rules, "", example.to_str().unwrap(), "");
        let before = texts(&rules);
        upgrade(&rules);
        assert_eq!(texts(&rules), before);
    }
}

#[test]
fn one_target_without_the_generic_folder_is_brought_up_to_date() {
    for (name, triple, register) in [("riscv", "riscv64", "$x10"), ("aarch64", "aarch64", "$x0")] {
        let Some(copy) = released(RELEASES[1], &format!("legalize-rules/{name}")) else {
            return;
        };
        assert_eq!(upgrade(copy.path()), "");
        let built_in = Path::new(env!("CARGO_MANIFEST_DIR")).join("legalize-rules");
        assert!(texts(copy.path()) == texts(&built_in.join(name)), "{name}");
        let count = function(&format!(
            "%0:_(s64) = COPY {register}; %1:_(s64) = G_CTPOP %0; {register} = COPY %1"
        ));
        validate(copy.path(), &format!("-mtriple={triple}"), "-", &count);
    }
}

/// The second release is the first with strict operations, segments and locked updates.
#[test]
fn x86_rewrites_mean_what_the_retired_actions_meant() {
    let Some(copy) = released(RELEASES[1], "legalize-rules") else {
        return;
    };
    for name in texts(copy.path()).keys().filter(|it| it.starts_with("x86")) {
        let renamed = copy.path().join(name.replace(".rules", "-ours.rules"));
        std::fs::rename(copy.path().join(name), renamed).unwrap();
    }
    upgrade(copy.path());
    for file in ["strict", "float-min-max", "saturate", "atomics"] {
        for cpu in ["x86-64-v2", "x86-64-v3"] {
            // The built-in rules now give other code, so it is the meaning that must be the same.
            let rules = format!("--rules {} --trials 20", copy.path().display());
            let flags = format!("-mtriple=x86_64 -mcpu={cpu} -run-pass=legalizer");
            run(
                GMIR,
                &format!("validate {rules} {flags} test/x86/{file}.mir"),
                "",
            )
            .ok();
        }
    }
}

#[test]
fn a_feature_that_the_back_end_asks_about_must_be_declared() {
    let rules =
        "format 1\ntarget ours\ntriple x86_64\nfeature sse2, ssse3, sse4_1, sse4_2\nbarrier RET\n";
    let copy = folder(&[("ours.rules", rules)]);
    let flags = format!("--rules {} -mtriple=x86_64", copy.path().display());
    run(LLC, &flags, function("RET 0")).fails_with(1, "declare no feature `avx`");
    upgrade(copy.path());
    run(LLC, &flags, function("RET 0")).ok();
}
