use std::fs;

use gmir::internal::rules::{RuleFile, Rules};

use crate::{decide, parse, s};

const CLEAN: &str =
    "# Größen\nformat 1\ntarget toy\n\nG_SHL {\n    legal s32  # so\n    widen 0 to s32\n}\n";

#[test]
fn files_as_editors_save_them_give_the_clean_result() {
    let variants = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', " \t\n"),
        CLEAN.replace("    ", "\t"),
        CLEAN.replace(' ', "\u{a0}"),
        CLEAN.trim_end().to_string(),
        CLEAN.replace("\n\nG_SHL {", "\nG_SHL\n{"),
    ];
    for text in variants {
        let rules = Rules::parse(&[RuleFile::new("a.rules", text.clone())]).unwrap();
        assert_eq!(
            decide(&rules, "", &[s(8)]),
            "Widen { index: 0, to: s32 }",
            "{text:?}"
        );
    }
}

#[test]
fn a_line_goes_on_where_it_is_plainly_unfinished() {
    let rules = parse(
        "G_ADD,\nG_SHL {\n legal s1, # one\n\n s8\n if (fast\n) &&\n 2 *\n 2 >\n 3\n || has_16bit\n legal <2 x s16>\n refuse \"x\"\n}",
    );
    assert_eq!(decide(&rules, "+fast", &[s(8)]), "Legal");
    assert_eq!(decide(&rules, "+has-16bit", &[s(8)]), "Legal");
    assert_eq!(decide(&rules, "", &[s(8)]), "Refuse");
}

#[test]
fn keywords_are_contextual() {
    let rules = parse(
        "feature legal, to\nset group = s8\ndef set(lanes) = lanes > 1\nG_SHL { legal group if legal && set(2) }",
    );
    assert_eq!(decide(&rules, "+legal", &[s(8)]), "Legal");
}

#[test]
fn a_folder_may_hold_several_targets() {
    let dir = tempfile::tempdir().unwrap();
    let files = [
        ("generic/shifts.rules", "format 1\ndefault G_SHL { legal }"),
        (
            "generic/combine/x.rules",
            "format 1\nrule r: (G_ADD x, 0) => x",
        ),
        ("toy/target.rules", "format 1\ntarget toy"),
        ("toy/.#target.rules", "an editor's lock"),
        ("other/target.rules", "format 1\ntarget other"),
        ("other/more/shifts.rules", "format 1\nG_SHL {}"),
    ];
    for (path, text) in files {
        fs::create_dir_all(dir.path().join(path).parent().unwrap()).unwrap();
        fs::write(dir.path().join(path), text).unwrap();
    }
    let sets = RuleFile::split_by_target(&RuleFile::read_dir(dir.path()).unwrap());
    let [other, toy] = [0, 1].map(|index| Rules::parse(&sets[index]).unwrap());
    assert_eq!(
        (other.target(), other.files().len(), toy.files().len()),
        ("other", 4, 3)
    );
    assert_eq!(decide(&toy, "", &[s(8)]), "Legal");
    assert!(Rules::parse(&RuleFile::read_dir(dir.path().join("toy")).unwrap()).is_ok());
    assert!(
        RuleFile::read_dir(dir.path().join("absent"))
            .err()
            .unwrap()
            .to_string()
            .starts_with("cannot read `")
    );
}
