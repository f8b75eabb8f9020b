//! The `passes` block, and the names that choose from it.

use gmir::rules::RuleFile;
use gmir::{Backend, Pipeline};

use crate::support::{LLC, amdgpu, function, run};

const FIRST: [&str; 4] = [
    "first/box-floats",
    "first/extend-arguments",
    "first/check-frozen-branches",
    "first/check-stack-pointer",
];

fn chosen(names: &[&str]) -> Vec<String> {
    let pipeline = amdgpu("gfx900").with_passes(names).unwrap();
    pipeline.pass_names().map(str::to_owned).collect()
}

#[test]
fn a_stage_brings_first_and_last_and_a_pass_runs_alone() {
    let own = "postlegalizer-combiner/combine";
    let stage = [
        "postlegalizer-combiner/share-inputs",
        "postlegalizer-combiner/thread-branches",
        "postlegalizer-combiner/align-local-accesses",
        own,
    ];
    assert_eq!(
        chosen(&["postlegalizer-combiner"]),
        [&FIRST[..], &stage].concat()
    );
    assert_eq!(chosen(&["combine"]), ["prelegalizer-combiner/combine"]);
    assert_eq!(chosen(&[own]), [own]);

    let text = "format 1\ntarget toy\npasses {\nfirst:\nbox-floats\nlegalizer:\nlegalize\nlast:\nextend-arguments\n}";
    let backend = Backend::new(vec![RuleFile::new("toy.rules", text)]);
    let pipeline = Pipeline::new(&backend, "toy", "", "").unwrap();
    assert_eq!(pipeline.pass_names().last(), Some("last/extend-arguments"));
}

#[test]
fn every_listed_pass_can_be_chosen() {
    for backend in gmir::targets::all() {
        let new = || Pipeline::new(&backend, backend.architectures()[0], "", "").unwrap();
        let all = new().with_all_passes().unwrap();
        let names: Vec<&str> = all.pass_names().collect();
        assert!(
            new()
                .with_passes(&names)
                .unwrap()
                .pass_names()
                .eq(all.pass_names())
        );
    }
}

#[test]
fn each_pass_is_timed_and_printed() {
    let sum =
        function("%0:_(s64) = COPY $vgpr0_vgpr1; %1:_(s64) = G_ADD %0, %0; $vgpr0_vgpr1 = COPY %1");
    let flags = "-mtriple=amdgcn -time-passes -print-after=box-floats,legalize";
    let told = run(LLC, flags, &sum).err;
    let (before, after) = told.split_once("# After legalizer/legalize\n").unwrap();
    assert!(
        before.contains("G_ADD") && after.contains("G_UADDO"),
        "{told}"
    );
    assert!(after.contains("    first/extend-arguments\n"), "{told}");
    run(LLC, "-mtriple=amdgcn -print-after=combine", &sum).fails_with(1, "does not run");
}

#[test]
fn a_faulty_list_is_an_error() {
    let cases = [
        (
            "legalize",
            "a stage, such as `legalizer:`, must come before",
        ),
        ("legalizer:\nlegalise", "did you mean `legalize`?"),
        ("legalizer:\nlegalize\nlegalizer:\ncombine", "listed twice"),
        ("legalizer:\nlegalize", "do not list the pass `box-floats`"),
    ];
    for (lines, message) in cases {
        let text = format!("format 1\ntarget toy\npasses {{\n{lines}\n}}");
        let backend = Backend::new(vec![RuleFile::new("toy.rules", text)]);
        let error = Pipeline::new(&backend, "toy", "", "").err().unwrap();
        assert!(error.to_string().contains(message), "{error}");
    }
}
