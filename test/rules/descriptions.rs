//! Rules that describe a whole machine: its calls, its rewrites, and guards on the instruction itself.

use gmir::internal::text::{Style, print_function};
use gmir::pipeline::{Backend, Error, Pipeline};
use gmir::rules::RuleFile;
use gmir::semantics::Validator;

use crate::support::function;

const MACHINE: &str = "format 1
target toy
feature wide, soft, pic
word s64 if wide
word s32
pointers 32
stack_pointer sp align 16
barrier RET
instruction ADDI: gpr
instruction CALL: none writes ra
calls CALL {
    symbol plt if pic
    keeps csr_toy
    before ADJCALLSTACKDOWN size, 0
    after ADJCALLSTACKUP size, 0
    integers r0 .. r3 results r0, r1
    floats f0 .. f1 results f0 if !soft && bits(t0) <= 64
    stack slot 4
    by_address if bits(t0) > 64
}
group in_words {
    legal word
    clamp 0 word word
}
G_CONSTANT, G_IMPLICIT_DEF, G_FRAME_INDEX, G_PTR_ADD, G_MERGE_VALUES, G_UNMERGE_VALUES { legal }
G_SUB, G_AND, G_OR, G_XOR, G_SHL, G_LSHR, G_ASHR { use in_words }
G_ICMP {
    legal (word, word)
    clamp 0 word word
    clamp 1 word word
}
G_LOAD, G_STORE {
    legal word, p0
    lower split_access
}
";

fn pipeline(rules: &str, attributes: &str) -> Result<Pipeline, Error> {
    let backend = Backend::new(vec![RuleFile::new(
        "toy.rules",
        format!("{MACHINE}{rules}"),
    )]);
    Pipeline::new(&backend, "toy", "", attributes)
}

/// The legalized text, which must mean what `body` means.
#[track_caller]
fn validated(pipeline: &Pipeline, body: &str) -> String {
    let mut file = pipeline.parse(&function(body)).unwrap();
    let input = file.functions[0].clone();
    pipeline
        .run(&mut file)
        .unwrap_or_else(|error| panic!("{}", error.render("f")));
    let text = print_function(&file.functions[0], Style::Simplified);
    let validator = Validator::new(pipeline.semantics()).with_subtarget(pipeline.subtarget());
    let verdict = validator.check(&file.module, &input, &file.functions[0]);
    assert!(verdict.holds(), "{verdict}\n{text}");
    text
}

fn legalized(pipeline: &Pipeline, source: &str) -> Result<String, Error> {
    let mut file = pipeline.parse(source)?;
    pipeline.run(&mut file)?;
    Ok(print_function(&file.functions[0], Style::Simplified))
}

const PRODUCT: &str =
    "%0:_(s32) = COPY $r0; %1:_(s32) = COPY $r1; %2:_(s32) = G_MUL %0, %1; $r0 = COPY %2";

#[test]
fn a_call_has_its_frame_its_mask_and_its_return_address() {
    let text = validated(&pipeline("", "").unwrap(), PRODUCT);
    for part in [
        "ADJCALLSTACKDOWN 0, 0",
        "CALL &__mulsi3, csr_toy, implicit-def $ra",
        "ADJCALLSTACKUP 0, 0",
        "hasCalls",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }
}

#[test]
fn a_setting_turns_on_only_a_feature_that_is_declared() {
    let pipeline = pipeline("", "")
        .unwrap()
        .with_settings(&["pic", "code_model_large"])
        .unwrap();
    assert!(validated(&pipeline, PRODUCT).contains("target-flags(plt) &__mulsi3"));
    assert!(pipeline.subtarget().feature("pic").unwrap());
    assert!(
        pipeline
            .subtarget()
            .feature("pik")
            .unwrap_err()
            .render()
            .contains("pic")
    );
}

#[test]
fn floats_go_in_their_own_registers_or_else_in_words_and_on_the_stack() {
    let body = "%0:_(s64) = COPY $f0; %1:_(s64) = COPY $f1; %2:_(s64) = COPY $f2; %3:_(s64) = G_FMA %0, %1, %2; $f0 = COPY %3";
    let soft = validated(&pipeline("", "+soft").unwrap(), body);
    assert!(
        soft.contains("ADJCALLSTACKDOWN 16, 0")
            && soft.contains("implicit $r3")
            && soft.contains("into stack + 4"),
        "{soft}"
    );
    let hard = validated(
        &pipeline("", "").unwrap(),
        &body.replace("G_FMA %0, %1, %2", "G_FPOW %0, %1"),
    );
    assert!(
        hard.contains("&pow,") && hard.contains("implicit $f1"),
        "{hard}"
    );
}

#[test]
fn a_quad_is_passed_and_returned_by_address() {
    let body = "%0:_(p0) = COPY $r0; %1:_(s128) = G_LOAD %0 :: (load (s128)); %2:_(s128) = G_FADD %1, %1; G_STORE %2, %0 :: (store (s128))";
    let text = validated(&pipeline("", "").unwrap(), body);
    assert!(
        text.contains("&__addtf3") && text.matches("G_FRAME_INDEX").count() == 3,
        "{text}"
    );
}

#[test]
fn every_float_predicate_has_its_library_comparison() {
    let pipeline = pipeline("", "+soft").unwrap();
    for predicate in "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true".split(' ')
    {
        let body = format!(
            "%0:_(s32) = COPY $r0; %1:_(s32) = COPY $r1; %2:_(s1) = G_FCMP floatpred({predicate}), %0, %1;\
             %3:_(s32) = G_ZEXT %2; $r0 = COPY %3"
        );
        assert!(!validated(&pipeline, &body).contains("G_FCMP"));
    }
}

#[test]
fn a_guard_reads_a_constant_and_a_rewrite_makes_a_target_instruction() {
    let rules = "G_ADD {\n (x, (const c)) => (ADDI x, [value(c)]) if value(c) >= -8 && value(c) < 8\n legal s32\n}";
    let pipeline = pipeline(rules, "").unwrap();
    let sum = |addend: i32| {
        let body = format!(
            "%0:_(s32) = COPY $r0; %1:_(s32) = G_CONSTANT i32 {addend}; %2:_(s32) = G_ADD %0, %1; $r0 = COPY %2"
        );
        legalized(&pipeline, &function(&body)).unwrap()
    };
    assert!(sum(-8).contains("ADDI") && sum(-8).contains(", -8"));
    assert!(sum(8).contains("G_ADD") && !sum(8).contains("ADDI"));
}

#[test]
fn use_default_falls_through_to_the_generic_block() {
    let rules = "G_MUL {\n legal s32 if has_flag(nsw)\n use default\n}";
    let pipeline = pipeline(rules, "").unwrap();
    assert!(validated(&pipeline, PRODUCT).contains("__mulsi3"));
    assert!(validated(&pipeline, &PRODUCT.replace("G_MUL", "nsw G_MUL")).contains("G_MUL"));
}

#[test]
fn an_ill_typed_rewrite_is_refused() {
    let pipeline = pipeline("G_MUL { (x, y) => (G_BITCAST:s8 x) }", "").unwrap();
    let refusal = legalized(&pipeline, &function(PRODUCT)).unwrap_err();
    assert!(refusal.render("f").contains("ill-formed"), "{refusal}");
}

#[test]
fn a_subtarget_is_refused_with_the_rules_own_reason() {
    let rules = "refuse \"soft floats need a narrow word\" if soft && wide";
    assert_eq!(
        pipeline(rules, "+wide").unwrap().subtarget().word().bits(),
        64
    );
    let refusal = pipeline(rules, "+wide,+soft").err().unwrap();
    assert!(
        refusal
            .to_string()
            .contains("soft floats need a narrow word")
    );
}

#[test]
fn what_needs_a_call_is_done_before_another_call_opens() {
    let body = "%0:_(s32) = COPY $r0; ADJCALLSTACKDOWN 0, 0; %1:_(s32) = G_CONSTANT i32 11; %2:_(s32) = G_MUL %0, %1;\
                $r0 = COPY %2; CALL &other, csr_toy, implicit $r0; ADJCALLSTACKUP 0, 0";
    let text = legalized(&pipeline("", "").unwrap(), &function(body)).unwrap();
    let pseudos: Vec<&str> = text
        .split_whitespace()
        .filter(|word| ["ADJCALLSTACKDOWN", "ADJCALLSTACKUP"].contains(word))
        .collect();
    assert_eq!(
        pseudos,
        [
            "ADJCALLSTACKDOWN",
            "ADJCALLSTACKUP",
            "ADJCALLSTACKDOWN",
            "ADJCALLSTACKUP"
        ],
        "{text}"
    );
}

#[test]
fn a_copy_among_the_arguments_of_a_call_is_neither_a_call_nor_a_loop() {
    let body = "%0:_(p0) = COPY $r0; ADJCALLSTACKDOWN 512, 0; %1:_(p0) = COPY $sp; %2:_(s32) = G_CONSTANT i32 512;\
                G_MEMCPY %1, %0, %2, 0 :: (store (s8), align 4), (load (s8), align 4); CALL &other, csr_toy; ADJCALLSTACKUP 512, 0";
    let text = legalized(&pipeline("", "").unwrap(), &function(body)).unwrap();
    assert_eq!(text.matches("G_STORE").count(), 128);
    assert!(!text.contains("memcpy") && !text.contains("bb.1"));
}

#[test]
fn the_output_check_reports_what_the_tables_reject() {
    let pipeline = pipeline("", "").unwrap();
    let file = pipeline.parse(&function(PRODUCT)).unwrap();
    let error = pipeline
        .worker()
        .check_legal(&file.module, &file.functions[0])
        .unwrap_err();
    assert!(
        error.to_string().contains("`G_MUL` at `s32` is not legal"),
        "{error}"
    );
}
