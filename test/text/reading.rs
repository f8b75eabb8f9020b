use crate::support::{LLC, function, has, run};

const FLAGS: &str = "-mtriple=amdgcn-- -mcpu=fiji -simplify-mir -verify-machineinstrs";

fn sum() -> String {
    function("%0:_(s64) = COPY $vgpr0_vgpr1; %1:_(s64) = G_ADD %0, %0; $vgpr0_vgpr1 = COPY %1")
}

/// The reader repeats what it made of an earlier line that differs only in the numbers of its registers.
#[test]
fn a_line_like_an_earlier_one_is_checked_on_its_own() {
    let after_a_sum = |rest: &str| {
        let start =
            "%0:_(s32) = COPY $vgpr0; %1:_(s64) = COPY $vgpr0_vgpr1; %2:_(s32) = G_ADD %0, %0";
        run(
            LLC,
            FLAGS,
            function(&format!("{start}; {rest}; S_ENDPGM 0; S_ENDPGM 0")),
        )
    };
    after_a_sum("%3:_(s32) = G_ADD %0, %1").fails_with(1, "`%1` is `s64`");
    after_a_sum("%1:_(s32) = G_ADD %0, %0").fails_with(1, "already has the type `s64`");
    after_a_sum("%2:_(s32) = G_ADD %0, %0").fails_with(1, "defined more than once");
    after_a_sum("%3:_(s32) = G_ADD %0, %4").fails_with(1, "`%4` is used but never defined");
    after_a_sum("%3:vgpr_32(s32) = COPY %0; %3:_(s32) = G_ADD %0, %0")
        .fails_with(1, "already has the class");

    let output =
        after_a_sum("%1000:_(s32) = COPY $vgpr0; %007:_(s32) = G_ADD %1000, %2; $vgpr1 = COPY %7")
            .ok();
    assert!(output.contains("%1000:_(s32) = COPY $vgpr0\n    %7:_(s32) = G_ADD %1000, %2\n"));
}

#[test]
fn a_body_in_another_layout_hides_no_later_function() {
    let module = "--- |\n  ; ModuleID = 'm'\n  define void @g() {\n    ret void }\n  define void @f() {\n    ret void\n  }\n...\n";
    assert!(
        run(LLC, FLAGS, module.to_owned() + &sum())
            .ok()
            .contains("G_UADDE")
    );
}

#[test]
fn a_file_as_people_save_it_gives_the_clean_result() {
    let clean = sum();
    let expected = run(LLC, FLAGS, sum()).ok();
    assert!(expected.contains("G_UADDE"));
    let variants = [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        clean.replace('\n', "  \t\n"),
        clean.replace("\n...\n", ""),
        clean.replace("---\n", "# größer\n\n"),
        clean
            .replace("\n    ", "\n         ")
            .replace("\n  bb", "\n     bb"),
        clean
            .replace("name: f", "name: \"f\"  # quoted")
            .replace("%0, %0", "%0 ,%0  ; both"),
        clean.replace("$vgpr0_vgpr1\n", "$vgpr0_vgpr1,\n"),
    ];
    for variant in variants {
        let body = |text: &str| text.split_once("body:").unwrap().1.to_owned();
        assert_eq!(
            body(&run(LLC, FLAGS, &variant).ok()),
            body(&expected),
            "{variant}"
        );
    }
}

#[test]
fn hand_written_forms_are_read() {
    let text = function(
        "%p:_(p1) = COPY $vgpr0_vgpr1; %x:_(f32) = G_LOAD %p :: (load 4, align 1, addrspace 1); $vgpr0 = COPY %x",
    );
    let out = run(LLC, FLAGS, text).ok();
    assert_eq!(out.matches("(load (s8)").count(), 4, "{out}");
    assert!(out.contains("%x:_(f32) = G_OR"), "{out}");
}

#[test]
fn bad_input_gets_a_located_error() {
    let cases = [
        ("%0:_(s32) = G_ADDD %0, %0", "did you mean `G_ADD`?"),
        (
            "%0:_(s32) = COPY $vgpr0; %1:_(s64) = G_ADD %0, %0",
            "<stdin>:6:5",
        ),
        ("%0:_(s32) = G_ADD %1, %1", "<stdin>:5:"),
        (
            "%0:_(s32) = COPY $vgpr0; %0:_(s32) = COPY $vgpr1",
            "defined more than once",
        ),
        ("G_BR %bb.7", "bb.7"),
    ];
    cases
        .into_iter()
        .for_each(|(body, message)| run(LLC, FLAGS, function(body)).fails_with(1, message));
    run(LLC, FLAGS, "define void @f() {\n  ret void\n}\n")
        .fails_with(1, "llc-22 -global-isel -stop-before=legalizer");
    run(LLC, FLAGS, b"BC\xc0\xde\x35\x14").fails_with(1, "bitcode");
    run(LLC, FLAGS, b"name: f\xe9\n").fails_with(1, "not UTF-8");
    run(LLC, FLAGS, sum() + &sum()).fails_with(1, "defined twice");
}

#[test]
fn input_past_a_limit_is_refused() {
    let cases = [
        ("%4000000000:_(s32) = COPY $vgpr0".to_owned(), "1000000000"),
        ("%0:_(<4000000 x s64>) = G_IMPLICIT_DEF".to_owned(), "65536"),
        ("%0:_(s65537) = G_IMPLICIT_DEF".to_owned(), "65536"),
        ("G_BR %bb.4000000000".to_owned(), "1000000000"),
        (
            "%0:_(s4097) = G_IMPLICIT_DEF; %1:_(s4097) = G_MUL %0, %0; %2:_(s32) = G_TRUNC %1; $vgpr0 = COPY %2"
                .to_owned(),
            "4096 bits",
        ),
    ];
    for (body, limit) in cases {
        let mut ran = run(LLC, FLAGS, function(&body));
        ran.err = ran.err.replace(',', "");
        ran.fails_with(1, limit);
    }
    run(
        LLC,
        FLAGS,
        format!(
            "name: f\nframeInfo: {}\nbody: |\n  bb.0:\n",
            "[".repeat(100_000)
        ),
    )
    .fails_with(1, "error");
    run(LLC, FLAGS, function("%999999999:_(s32) = COPY $vgpr0")).ok();
}

#[test]
fn what_llc_wrote_is_printed_byte_for_byte() {
    if !has(&["llc-22", "clang-22"]) {
        return;
    }
    let ir = run(
        "clang-22",
        "-target amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -O2 -g -S -emit-llvm -o - test/pipeline/kernels.cl",
        "",
    )
    .ok();
    let plain =
        "define i128 @f(i128 %x, <4 x float> %v) {\n  %y = mul i128 %x, %x\n  ret i128 %y\n}\n";
    for (source, triple) in [
        (&*ir, "amdgcn-amd-amdhsa"),
        (plain, "x86_64-linux-gnu"),
        (plain, "aarch64--"),
    ] {
        for style in ["", "-simplify-mir"] {
            let mir = run(
                "llc-22",
                &format!("-mtriple={triple} -global-isel -stop-before=legalizer {style} -o -"),
                source,
            )
            .ok();
            assert_eq!(run(LLC, "-run-pass=none", &mir).ok(), mir);
        }
    }
}
