//! The smallest input of each kind that fuzzing or validating has turned up.

use crate::support::{GMIR, LLC, function, run};

const AMDGPU: &str = "-mtriple=amdgcn -mcpu=bonaire";
const X86: &str = "-mtriple=x86_64 -run-pass=legalizer,postlegalizer-combiner";
const AARCH64: &str = "-mtriple=aarch64-linux-gnu";
const RISCV: &str = "-mtriple=riscv64 -mattr=+m,+d";
const GIVEN: &str = "%w:_(s32) = COPY $vgpr0; %p:_(p5) = COPY $vgpr1; %v:_(<2 x s32>) = COPY $vgpr2_vgpr3; \
    %h:_(s16) = G_TRUNC %w; %r:_(<4 x s32>) = COPY $sgpr0_sgpr1_sgpr2_sgpr3";

#[test]
fn ill_formed_instructions_are_errors() {
    let buffer_store = "G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.raw.buffer.store)";
    let image_swap = "G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.image.atomic.cmpswap.1d)";
    let image_sample =
        "G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.image.sample.1d)";
    let cases = [
        ("x    G_BR %bb.0", "unknown flag `x`"),
        ("%0:_(s32) = DBG_VALUE_LIST %w", "has no result"),
        (
            "DBG_VALUE_LIST intrinsic(@llvm.amdgcn.raw.buffer.store), %w",
            "names no intrinsic",
        ),
        (
            "%0:_(<2 x s32>) = G_INSERT_VECTOR_ELT %v, %h, %w",
            "needs a lane of `<2 x s32>`",
        ),
        (
            "%0:_(<2 x s32>) = G_INSERT_VECTOR_ELT %v, %p, %w",
            "needs a lane of `<2 x s32>`",
        ),
        (
            "%0:_(s16) = G_VECREDUCE_SEQ_FADD %h, %v",
            "a vector of such scalars",
        ),
        ("%0:_(s1) = G_IS_FPCLASS %w, -22", "ten classes"),
        ("%0:_(<2 x s32>) = G_FCOPYSIGN %v, %w", "as many lanes"),
        (
            "%0:_(s32) = G_FLDEXP %w, %p",
            "cannot take or give a pointer",
        ),
        (
            "%0:_(s1) = G_TRUNC %w; %1:_(s1) = G_ATOMICRMW_XCHG %p, %0 :: (load store monotonic (s1))",
            "power of two",
        ),
        (
            "%0:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.s.buffer.load), %w, %w, 0; $vgpr0 = COPY %0",
            "128 bits",
        ),
        (
            &format!("{buffer_store}, %v, %r, %w, %w, 0 :: (store (s16))"),
            "the size of its data",
        ),
        (
            &format!("%0:_(s32) = {image_swap}, %v, %w, %w, %r, 0, 0"),
            "the type of its result",
        ),
        (
            &format!("%0:_(s32) = {image_sample}, 1, %w, %w, %r, 0, 0, 0; $vgpr0 = COPY %0"),
            "a sampler exactly if it samples",
        ),
        (
            "G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.memset.inline), %w, %h, %w, 0",
            "takes a pointer",
        ),
    ];
    for (body, message) in cases {
        run(LLC, AMDGPU, function(&format!("{GIVEN}; {body}"))).fails_with(1, message);
    }
}

#[test]
fn intrinsics_at_types_that_they_lack_are_refused() {
    let neon = |name: &str| format!("G_INTRINSIC intrinsic(@llvm.aarch64.neon.{name})");
    let bytes = "%x:_(<8 x s8>) = COPY $d0; %y:_(<4 x s8>) = COPY $w0";
    let cases = [
        format!("%0:_(s32) = {}, %y; $w0 = COPY %0", neon("saddlv")),
        format!("%0:_(<8 x s8>) = {}, %x; $d0 = COPY %0", neon("sqxtun")),
    ];
    for body in cases {
        run(LLC, AARCH64, function(&format!("{bytes}; {body}"))).fails_with(1, "cannot legalize");
    }

    let ray = "%n:_(s64) = G_BITCAST %v; %t:_(<3 x s32>) = COPY $vgpr4_vgpr5_vgpr6; \
        %0:_(<10 x s32>), %1:_(<3 x s32>), %2:_(<3 x s32>) = G_INTRINSIC_W_SIDE_EFFECTS \
        intrinsic(@llvm.amdgcn.image.bvh8.intersect.ray), %n, %w, %h, %t, %t, %w, %r";
    let gfx12 = "-mtriple=amdgcn -mcpu=gfx1201";
    run(LLC, gfx12, function(&format!("{GIVEN}; {ray}"))).fails_with(1, "a mask has 8");
}

#[test]
fn operands_and_results_of_a_senseless_size_are_refused() {
    let rejoin = "G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.end.cf), %h";
    run(LLC, AMDGPU, function(&format!("{GIVEN}; {rejoin}"))).fails_with(1, "32 or 64 bits");
    let sum = "%0:_(s16) = G_VECREDUCE_FADD %v; FAKE_USE %0";
    run(LLC, AMDGPU, function(&format!("{GIVEN}; {sum}"))).fails_with(1, "low bits of a float");
}

#[test]
fn these_keep_their_meaning() {
    let cases = [
        // `nuw` says nothing of a shift to the right.
        (
            X86,
            "%p:_(p0) = COPY $rdi; %q:_(p0) = COPY $rsi; %0:_(<8 x s1>) = G_LOAD %p :: (load (<8 x s1>)); \
             %1:_(<8 x s1>) = G_LOAD %q :: (load (<8 x s1>)); %2:_(<8 x s1>) = nuw G_LSHR %0, %1; \
             G_STORE %2, %p :: (store (<8 x s1>))",
        ),
        // A conversion's fast-math flags count in the input too.
        (
            X86,
            "%p:_(p0) = COPY $rdi; %0:_(s64) = COPY $rsi; %1:_(s80) = nsz G_UITOFP %0; \
             G_STORE %1, %p :: (store (s80), align 16)",
        ),
        // One lane's poison must not reach the other.
        (
            AMDGPU,
            "%0:_(<2 x s16>) = COPY $vgpr0; %1:_(<2 x s16>) = COPY $vgpr1; %2:_(<2 x s16>) = G_LSHR %0, %1; $vgpr0 = COPY %2",
        ),
        // The x87 format has a bit that no other has.
        (
            X86,
            "%p:_(p0) = COPY $rdi; %0:_(s80) = G_LOAD %p :: (load (s80), align 16); \
            %1:_(s80) = G_FMINIMUMNUM %0, %0; G_STORE %1, %p :: (store (s80), align 16)",
        ),
        // A private update may straddle two words.
        (
            AMDGPU,
            &format!(
                "{GIVEN}; %0:_(s16) = G_ATOMICRMW_ADD %p, %h :: (load store monotonic (s16), align 1, addrspace 5)"
            ),
        ),
        // A load may grow to the last byte of memory.
        (
            AMDGPU,
            &format!(
                "{GIVEN}; %0:_(s32) = G_ZEXTLOAD %p :: (load (s24), align 4, addrspace 5); $vgpr0 = COPY %0"
            ),
        ),
        // An inexact shift's poison must stay in its lane.
        (
            X86,
            "%p:_(p0) = COPY $rdi; %q:_(p0) = COPY $rsi; %0:_(<7 x s1>) = G_LOAD %p :: (load (<7 x s1>)); \
             %1:_(<7 x s1>) = G_LOAD %q :: (load (<7 x s1>)); %2:_(<7 x s1>) = exact G_LSHR %0, %1; \
             G_STORE %2, %p :: (store (<7 x s1>))",
        ),
        // An exponent past 32 bits still has a parity.
        (
            AMDGPU,
            "%0:_(s32) = G_FCONSTANT float -2.0; %1:_(s64) = G_CONSTANT i64 4294967296; \
             %2:_(s32) = G_FPOWI %0, %1; $vgpr0 = COPY %2",
        ),
        // A reduction's wider result is extended as by `G_ANYEXT`, poison and all.
        (
            AMDGPU,
            "%0:_(s64) = COPY $vgpr0_vgpr1; %1:_(s48) = G_TRUNC %0; %2:_(s44) = COPY $vgpr2; \
             %3:_(s48) = G_SHL %1, %2; %4:_(s64) = G_VECREDUCE_SMIN %3; $vgpr0_vgpr1 = COPY %4; \
             $vgpr2_vgpr3 = COPY %0",
        ),
        // Lanes that move bytes to one place race, as each may go in its own direction.
        (
            "-mtriple=amdgcn-mesa-mesa3d -mcpu=gfx1030 -run-pass=legalizer,amdgpu-valu-combiner",
            "%0:_(p3) = COPY $vgpr0; %1:_(p0) = COPY $vgpr2_vgpr3; %2:_(s32) = G_CONSTANT i32 272; \
             G_MEMMOVE %0, %1, %2, 0 :: (store (s8), align 32, addrspace 3), (load (s8), align 32)",
        ),
        // Part of a fourth byte makes a word.
        (
            AMDGPU,
            &format!(
                "{GIVEN}; %0:_(s25) = G_INTRINSIC intrinsic(@llvm.amdgcn.s.buffer.load), %r, %w, 0; \
                %1:_(s32) = G_ZEXT %0; $vgpr0 = COPY %1"
            ),
        ),
        // Of two loads of the same bytes, the better aligned one may grow.
        (
            X86,
            "%p:_(p0) = COPY $rdi; %q:_(p0) = COPY $rsi; %0:_(<3 x s32>) = G_LOAD %p :: (load (<3 x s32>), align 4); \
             %1:_(<3 x s32>) = G_LOAD %p :: (load (<3 x s32>), align 16); %2:_(<3 x s32>) = G_ADD %0, %1; \
             G_STORE %2, %q :: (store (<3 x s32>))",
        ),
        // A half result does not make the lanes halves.
        (
            AARCH64,
            "%0:_(<4 x s32>) = COPY $q0; %1:_(s16) = G_VECREDUCE_FMAX %0; $h0 = COPY %1",
        ),
        // The flags of an intrinsic and of a vector comparison count in the input too.
        (
            AARCH64,
            "%0:_(<4 x s32>) = COPY $q0; %1:_(<4 x s32>) = COPY $q1; \
             %2:_(<4 x s32>) = nsz G_INTRINSIC intrinsic(@llvm.aarch64.neon.fmax), %0, %1; $q0 = COPY %2",
        ),
        (
            AARCH64,
            "%p:_(p0) = COPY $x0; %0:_(<5 x s32>) = G_LOAD %p :: (load (<5 x s32>)); \
             %1:_(<5 x s32>) = nnan G_FCMP floatpred(oeq), %0, %0; G_STORE %1, %p :: (store (<5 x s32>))",
        ),
        // An argument of an odd size takes whole slots.
        (
            RISCV,
            "%p:_(p0) = COPY $x10; %0:_(s133) = G_VAARG %p, 8; %1:_(s19) = G_VAARG %p, 8; \
             %2:_(s64) = G_ZEXT %1; $x10 = COPY %2",
        ),
        // A narrow exponent wraps.
        (
            RISCV,
            "%0:_(s64) = COPY $f10_d; %1:_(s64), %2:_(s8) = G_FFREXP %0; %3:_(s64) = G_SEXT %2; $x10 = COPY %3",
        ),
        // A constant predicate needs no format.
        (
            RISCV,
            "%0:_(s64) = COPY $x10; %1:_(s8) = G_TRUNC %0; %2:_(s1) = G_FCMP floatpred(false), %1, %1; \
             %3:_(s64) = G_ZEXT %2; $x10 = COPY %3",
        ),
        (RISCV, "G_UBSANTRAP 3"),
        // The combiner must not undo the quieting of a NaN.
        (
            X86,
            "%0:_(s32) = COPY $edi; %1:_(s32) = G_FCANONICALIZE %0; $eax = COPY %1",
        ),
    ];
    for (target, body) in cases {
        run(
            GMIR,
            &format!("validate {target} --strict --prove --trials 2000 -"),
            function(body),
        )
        .ok();
    }
}

#[test]
fn code_that_would_grow_too_far_is_refused() {
    let body = "%p:_(p1) = COPY $vgpr0_vgpr1; %0:_(<257 x s8>) = G_LOAD %p :: (load (<257 x s8>), addrspace 1); \
        %1:_(<257 x s1>) = G_TRUNC %0; %2:_(<257 x s8>) = G_VECTOR_COMPRESS %0, %1, %0; \
        G_STORE %2, %p :: (store (<257 x s8>), addrspace 1)";
    run(LLC, AMDGPU, function(body)).fails_with(1, "more than 256 lanes");
}

#[test]
fn a_scalar_operand_that_is_not_whole_words_is_refused() {
    let flags = format!("{AMDGPU} -run-pass=legalizer,regbankselect");
    let copy = "%0:_(s48) = COPY $vgpr0_vgpr1; %1:sreg_64 = COPY %0; SI_RETURN implicit %1";
    run(LLC, &flags, function(copy)).fails_with(1, "no whole number");
    let load = format!(
        "{GIVEN}; %p3:_(p3) = COPY $sgpr8; %short:_(s16) = COPY $vgpr4;
        G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.raw.buffer.load.lds), %r, %p3, 4, %w, %short, 0, 0 \
        :: (load store (s32), addrspace 8)"
    );
    run(LLC, &flags, function(&load)).fails_with(1, "only whole words");
}

#[test]
fn a_function_that_would_not_fit_in_memory_is_refused() {
    let long = |lines: usize, line: &str| {
        let body = format!("  {line}\n").repeat(lines);
        format!("---\nname: f\nbody: |\n bb.0:\n{body}...\n")
    };
    run(LLC, AMDGPU, long(1_000_000, "NOP")).fails_with(1, "more than 1000000 instructions");
    let comment = format!("; {}", "x".repeat(1 << 20));
    run(LLC, AMDGPU, long(128, &comment)).fails_with(1, "limit of 128 MiB");
}

#[test]
fn any_blank_may_follow_define() {
    for blank in ["\t", "\n  ", " \n  "] {
        let module = format!(
            "--- |\n  declare void @g()\n  define{blank}void @f() {{ unreachable }}\n...\n"
        );
        let printed = run(LLC, AMDGPU, module + &function("S_ENDPGM 0")).ok();
        run(LLC, AMDGPU, printed).ok();
    }
}
