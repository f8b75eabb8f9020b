use gmir::internal::rules::{Action, ActionKind, Query};
use gmir::mir::{Opcode, Ty};

use crate::{decide, parse, s, v};

const P1: Ty = Ty::pointer(1, 64);
const P3: Ty = Ty::pointer(3, 32);

#[test]
fn an_action_matches_only_where_it_makes_its_change() {
    let cases = [
        ("widen 0 to s32", s(8), "Widen { index: 0, to: s32 }"),
        ("widen 0 to s32", v(2, 16), "Widen { index: 0, to: s32 }"),
        ("widen 0 to s32", s(32), "none"),
        ("widen 0 to s64", P3, "none"),
        ("widen 0 to <2 x s32>", s(8), "none"),
        ("widen 1 to s32", s(8), "none"),
        (
            "widen 0 to scalar(round_up(bits(t0), 32))",
            s(33),
            "Widen { index: 0, to: s64 }",
        ),
        ("narrow 0 to s32", s(33), "Narrow { index: 0, to: s32 }"),
        ("narrow 0 to s32", s(32), "none"),
        ("narrow 0 to s32", v(2, 64), "none"),
        ("clamp 0 word s64", s(8), "Widen { index: 0, to: s32 }"),
        ("clamp 0 s32 s64", s(65), "Narrow { index: 0, to: s64 }"),
        ("clamp 0 s32 s64", s(48), "none"),
        ("clamp 0 s32 s64", v(2, 8), "none"),
        (
            "clamp 0 (fast ? s16 : s32) s64",
            s(8),
            "Widen { index: 0, to: s32 }",
        ),
        (
            "more 0 to lanes(t0) + 1",
            v(3, 16),
            "More { index: 0, lanes: 4 }",
        ),
        ("more 0 to 2", s(16), "none"),
        ("more 0 to 2", v(2, 16), "none"),
        ("fewer 0 to 2", v(3, 16), "Fewer { index: 0, lanes: 2 }"),
        ("fewer 0 to 2", v(2, 16), "none"),
        ("fewer 0 to 0", v(2, 16), "none"),
        (
            "scalarize 0",
            Ty::vector(2, P1),
            "Fewer { index: 0, lanes: 1 }",
        ),
        ("scalarize 0", s(8), "none"),
        (
            "bitcast 0 to vector(bits(t0) / 32, s32)",
            s(96),
            "Bitcast { index: 0, to: <3 x s32> }",
        ),
        ("bitcast 0 to vector(bits(t0) / 32, s32)", s(32), "none"),
        ("bitcast 0 to vector(bits(t0) / 32, s32)", s(72), "none"),
        ("bitcast 0 to vector(bits(t0) / 32, s32)", s(8), "none"),
    ];
    for (rule, ty, expected) in cases {
        assert_eq!(
            decide(&parse(&format!("G_SHL {{ {rule} }}")), "", &[ty]),
            expected,
            "{rule} at {ty}"
        );
    }
}

#[test]
fn patterns() {
    let rules = parse(
        "G_SHL {\n legal (Both, s32), (_, p3), <2 x s16>\n refuse \"no\" for (s64)\n}\nset Both = Small, p1",
    );
    for types in [[s(8), s(32)], [P1, s(32)], [s(7), P3], [v(2, 16), s(1)]] {
        assert_eq!(decide(&rules, "", &types), "Legal");
    }
    assert_eq!(decide(&rules, "", &[s(8), s(8)]), "none");
    assert_eq!(decide(&rules, "", &[s(64), s(32)]), "Refuse");
}

#[test]
fn expressions() {
    let defs =
        "def twice(n) = 2 * n\ndef pick(c, a: type, b) = c ? a : b\ndef wide = bits(t0) > 32";
    let holds = |text: &str| {
        decide(
            &parse(&format!("G_SHL {{ legal if {text} }}\n{defs}")),
            "+fast",
            &[v(3, 16), P3],
        )
    };
    let true_ones = [
        "1 + 2 * 3 == 7 && 7 - 2 - 1 == 4 && 7 / 2 == 3 && 7 % 4 == 3 && -1 < 0 && 0x10 == 16",
        "true || false && false",
        "fast && !has_16bit && wide",
        "bits(t0) == 48 && lanes(t0) == 3 && lane(t0) == s16 && lane_bits(t0) == 16",
        "t0 == <3 x s16> && t0!=<2 x s16> && lanes(t0)<4",
        "is_vector(t0) && !is_scalar(t1) && is_pointer(t1) && space(t1) == 3 && bits(t1) == 32",
        "lane(t0) in Small && t1 in (p1, p3) && !(t0 in Small)",
        "next_pow2(33) == 64 && next_pow2(32) == 32 && is_pow2(1) && !is_pow2(0) && round_up(32, 32) == 32",
        "min(1, 2) == 1 && max(1, 2) == 2 && vector(1, s8) == s8 && word == s32",
        "twice(twice(3)) == 12 && pick(false, s1, t0) == t0",
        "(false ? 1 : true ? 2 : 3) == 2",
        "true || 1 / 0 == 0",
    ];
    for text in true_ones {
        assert_eq!(holds(text), "Legal", "{text}");
        assert_eq!(holds(&format!("!({text})")), "none", "{text}");
    }
    let without_a_value = [
        "1 / 0",
        "1 % 0",
        "round_up(1, 0)",
        "9223372036854775807 + 1",
        "bits(scalar(0))",
    ];
    for text in without_a_value.into_iter().chain([
        "next_pow2(9223372036854775807)",
        "bits(vector(9999999, s64))",
    ]) {
        assert_eq!(
            [
                holds(&format!("{text} == 0")),
                holds(&format!("{text} != 0"))
            ],
            ["none", "none"],
            "{text}"
        );
    }
}

#[test]
fn rules_read_the_memory_access() {
    let rules = parse(
        "G_LOAD { legal if mem_align * 8 >= mem_bits && mem_type == s16 && atomic && !volatile }",
    );
    let subtarget = rules.subtarget("toy", "", "").unwrap();
    let mut query = Query::new(rules.table(Opcode::Load), &[s(32), P1]);
    query.mem_type = s(16);
    query.mem_align = 2;
    query.atomic = true;
    assert!(rules.decide(&subtarget, &query).is_some());
    query.mem_align = 1;
    assert!(rules.decide(&subtarget, &query).is_none());
}

#[test]
fn groups_are_spliced_in_place_under_their_guard() {
    let rules =
        parse("G_SHL {\n legal s8\n use grow if fast\n legal\n}\ngroup grow {\n widen 0 to s32\n}");
    assert_eq!(decide(&rules, "+fast", &[s(8)]), "Legal");
    assert_eq!(
        decide(&rules, "+fast", &[s(16)]),
        "Widen { index: 0, to: s32 }"
    );
    assert_eq!(decide(&rules, "+fast", &[s(64)]), "Legal");
    assert_eq!(decide(&rules, "", &[s(16)]), "Legal");
}

#[test]
fn a_default_yields_to_an_ordinary_block() {
    let block = "G_SHL { legal }\n";
    assert_eq!(
        decide(
            &parse(&format!("{block}default G_SHL, G_ABS {{ refuse \"x\" }}")),
            "",
            &[s(8)]
        ),
        "Legal"
    );
    assert_eq!(
        decide(&parse("default G_SHL { refuse \"x\" }"), "", &[s(8)]),
        "Refuse"
    );
    assert_eq!(decide(&parse(""), "", &[s(8)]), "none");
}

#[test]
fn an_exact_intrinsic_beats_the_longest_prefix() {
    let rules =
        parse("llvm.a.* { legal }\nllvm.a.b.* { refuse \"b\" }\nllvm.a.b.c { libcall \"c\" }");
    let subtarget = rules.subtarget("toy", "", "").unwrap();
    let action = |name| {
        Some(
            rules
                .decide(
                    &subtarget,
                    &Query::new(
                        rules.intrinsic_table(gmir::internal::mir::Name::new(name))?,
                        &[],
                    ),
                )?
                .action,
        )
    };
    assert_eq!(action("llvm.a.x"), Some(Action::Legal));
    assert_eq!(action("llvm.a.b.cd"), Some(Action::Refuse));
    assert_eq!(action("llvm.a.b.c"), Some(Action::Libcall));
    assert_eq!(action("llvm.b"), None);
}

#[test]
fn named_actions_keep_their_parameters_and_place() {
    let rules = parse(
        "G_SHL {\n lower image for s8\n custom image(sample, 2d, -3, \"a # b\", <2 x s16>)\n}",
    );
    let subtarget = rules.subtarget("toy", "", "").unwrap();
    let decision = rules
        .decide(&subtarget, &Query::new(rules.table(Opcode::Shl), &[s(9)]))
        .unwrap();
    let Action::Custom(name) = decision.action else {
        panic!("{decision:?}")
    };
    let name = &rules.action_names()[name.index()];
    assert_eq!(
        (name.text.as_str(), name.kind, rules.action_names().len()),
        ("image", ActionKind::Custom, 2)
    );
    assert_eq!(
        rules.parameters(decision.rule),
        ["sample", "2d", "-3", "a # b", "<2 x s16>"]
    );
    assert_eq!(rules.location(decision.rule).to_string(), "t.rules:4");
}
