use gmir::internal::rules::{RuleErrorKind, RuleFile, Rules};
use proptest::prelude::*;

use crate::{decide, load, s};

#[test]
fn mistakes_are_located_and_explained() {
    let cases = [
        (
            "G_ADDD { legal }",
            "2:1: unknown generic opcode `G_ADDD`; did you mean `G_ADD`?",
        ),
        (
            "featuer x",
            "2:1: unknown declaration or opcode `featuer`; did you mean `feature`?",
        ),
        (
            "G_ADD { legl s32 }",
            "2:9: unknown action `legl`; did you mean `legal`?",
        ),
        (
            "G_ADD { legal small }",
            "2:15: unknown type or set `small`; did you mean `Small`?",
        ),
        (
            "G_ADD { legal if has_16bits }",
            "2:18: unknown name `has_16bits`; did you mean `has_16bit`?",
        ),
        (
            "G_ADD { use spilt }\ngroup split {}",
            "2:13: unknown group `spilt`; did you mean `split`?",
        ),
        (
            "G_ADD { legal if bits(t0) }",
            "2:18: expected a condition, but this is a number",
        ),
        (
            "G_ADD { widen 0 to 32 }",
            "2:20: expected a type, but this is a number",
        ),
        (
            "G_ADD { widen 3 to s8 }",
            "2:15: expected a type index: 0, 1 or 2, found `3`",
        ),
        (
            "G_ADD { legal if min(1) > 0 }",
            "2:18: `min` takes 2 arguments, not 1",
        ),
        (
            "G_ADD { legal (s1, s1, s1, s1) }",
            "2:28: a tuple has at most three types",
        ),
        (
            "G_ADD { legal s32 s64 }",
            "2:19: expected the end of the line, found `s64`",
        ),
        ("G_ADD { legal s0 }", "2:15: a type has 1 to 65536 bits"),
        (
            "G_ADD { legal <4000000000000 x s64> }",
            "2:15: a type has 1 to 65536 bits",
        ),
        (
            "G_ADD { legal\nG_SUB { legal }",
            "2:7: this `{` is never closed",
        ),
        ("G_ADD { legal (s32 }", "2:15: this `(` is never closed"),
        (
            "G_ADD { refuse \"no }",
            "2:16: this string is not closed on its line",
        ),
        ("G_ADD { refuse “no” }", "2:16: unexpected character '“'"),
        (
            "G_ADD {}\nG_SUB, G_ADD {}",
            "3:8: `G_ADD` is given a block twice; the other is at t.rules:2",
        ),
        (
            "def a = b\ndef b = a",
            "3:9: `a` is defined in terms of itself",
        ),
        ("set A = A", "2:9: `A` is defined in terms of itself"),
        (
            "group g { use g }",
            "2:15: `g` is defined in terms of itself",
        ),
        (
            "def bits = 1",
            "2:5: `bits` is built in; choose another name",
        ),
        (
            "def f(t) = bits(t) + t",
            "2:22: expected a number, but this is a type",
        ),
        (
            "cpu a: fats",
            "2:8: unknown feature `fats`; did you mean `fast`?",
        ),
        (
            "cpu abc\ndefault_cpu abd",
            "3:13: unknown CPU `abd`; did you mean `abc`?",
        ),
        (
            "cpu a\ncpu a",
            "3:5: `cpu a` is declared twice; the other is at t.rules:2",
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(
            load(text).err().map(|error| error.to_string()),
            Some(format!("t.rules:{expected}"))
        );
    }
}

#[test]
fn a_file_states_its_format_and_some_file_the_target() {
    let message = |text: &'static str| {
        Rules::parse(&[RuleFile::new("a.rules", text)])
            .err()
            .unwrap()
            .to_string()
    };
    assert_eq!(
        message(""),
        "a.rules:1:1: expected `format 1` at the start of the file, found the end of the file"
    );
    assert_eq!(
        message("format 2"),
        "a.rules:1:8: this file has format 2, and this gmir reads format 1"
    );
    assert_eq!(
        message("format 1"),
        "no rule file names the target; add a line such as `target toy`"
    );
}

#[test]
fn the_rendered_error_marks_the_source() {
    let rendered = load("G_ADD {\r\n    legal s16 if fats\r\n}")
        .err()
        .unwrap()
        .render();
    let expected = "error: unknown name `fats`
 --> t.rules:3:18
  |
3 |     legal s16 if fats
  |                  ^^^^
  |
  = help: did you mean `fast`?";
    assert_eq!(rendered, expected);
}

#[test]
fn growth_and_nesting_are_bounded() {
    let chain = |first: &str, count: usize, next: fn(usize) -> String| {
        first.to_string() + &(1..count).map(next).collect::<String>()
    };
    let texts = [
        format!("def a = {}1{}", "(".repeat(100_000), ")".repeat(100_000)),
        format!("def a = {}true", "!".repeat(100_000)),
        format!("def a = {}1", "1 + ".repeat(100_000)),
        format!("def a = {}1", "true ? 1 : ".repeat(100_000)),
        chain("def d0 = 1\n", 40, |n| {
            format!("def d{n} = d{0} + d{0}\n", n - 1)
        }),
        chain("def d0 = 1\n", 9000, |n| format!("def d{n} = d{}\n", n - 1)),
        chain("", 9000, |n| format!("set S{n} = S{}\n", n + 1)),
        chain("group g0 { legal }\n", 40, |n| {
            format!("group g{n} {{\nuse g{0}\nuse g{0}\n}}\n", n - 1)
        }),
        chain("group g0 { legal }\n", 100, |n| {
            format!("group g{n} {{ use g{} }}\n", n - 1)
        }),
        chain("set S = s1", 2000, |n| format!(", s{n}")),
        chain("", 300, |n| format!("feature f{n}\n")),
    ];
    for text in texts {
        assert_eq!(
            load(&text).err().map(|error| error.kind()),
            Some(RuleErrorKind::Limit),
            "{}",
            &text[..40]
        );
    }
}

const SAMPLE: &str = "feature x implies fast \n cpu a-b , c : x \n set A = Small , p1 \n def f ( t , n : int ) = \
    t in A ? bits ( t ) / n : - 1 \n group g { clamp 0 s8 word } \n G_SHL , llvm.a. * { \n legal ( A , _ ) , <2 x s16> \
    if f ( t0 , 0 ) > 1 || ! x \n use g for s1 \n more 0 to 4 \n custom c ( \"é\" , 1 ) \n }";

proptest! {
    #[test]
    fn a_damaged_file_never_panics(edits in prop::collection::vec((0..999usize, 0..999usize, 0..3u8), 0..4)) {
        let mut words: Vec<&str> = SAMPLE.split(' ').collect();
        for &(to, from, how) in &edits {
            let to = to % words.len();
            let word = words[from % words.len()];
            match how {
                0 => words[to] = word,
                1 => words.insert(to, word),
                _ => drop(words.remove(to)),
            }
        }
        match load(&words.join(" ")) {
            Ok(rules) => drop(decide(&rules, "", &[s(8)])),
            Err(error) => prop_assert!(!edits.is_empty() && error.render().contains(".rules:"), "{error}"),
        }
    }
}
