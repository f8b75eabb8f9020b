//! `bfloat`: its arithmetic, run on this machine, and what AMDGPU makes of it.

use std::fmt::Write;

use crate::support::{self, run};
use crate::{binary, has_plugin_and, llc};

/// Computes `%r` from `%a`, `%b` and `%c`.
const OPERATIONS: &[(&str, &str)] = &[
    ("fadd", "%r = fadd bfloat %a, %b"),
    ("fsub", "%r = fsub bfloat %a, %b"),
    ("fmul", "%r = fmul bfloat %a, %b"),
    ("fdiv", "%r = fdiv bfloat %a, %b"),
    ("fneg", "%r = fneg bfloat %a"),
    (
        "fma",
        "%r = call bfloat @llvm.fma(bfloat %a, bfloat %b, bfloat %c)",
    ),
    (
        "fmuladd",
        "%r = call bfloat @llvm.fmuladd(bfloat %a, bfloat %b, bfloat %c)",
    ),
    ("sqrt", "%r = call bfloat @llvm.sqrt(bfloat %a)"),
    ("floor", "%r = call bfloat @llvm.floor(bfloat %a)"),
    (
        "maxnum",
        "%r = call bfloat @llvm.maxnum(bfloat %a, bfloat %b)",
    ),
    (
        "copysign",
        "%r = call bfloat @llvm.copysign(bfloat %a, bfloat %b)",
    ),
    (
        "less",
        "%is = fcmp olt bfloat %a, %b\n%r = select i1 %is, bfloat 2.0, bfloat 3.0",
    ),
];

const CONVERSIONS: &[(&str, &str, &str)] = &[
    ("float", "fptrunc", "float"),
    ("double", "fptrunc", "double"),
    ("i8", "sitofp", "i8"),
    ("i16", "sitofp", "i16"),
    ("i32", "sitofp", "i32"),
    ("u64", "uitofp", "i64"),
];

/// The functions that `bfloat.c` calls.
fn tested_functions() -> String {
    let end = "%bits = bitcast bfloat %r to i16\nret i16 %bits\n}";
    let casts =
        ["a", "b", "c"].map(|name| format!("%{name} = bitcast i16 %{name}.bits to bfloat\n"));
    let start = format!(
        "(i16 %a.bits, i16 %b.bits, i16 %c.bits) {{\n{}",
        casts.concat()
    );
    let mut ir = String::new();
    for (name, body) in OPERATIONS {
        writeln!(ir, "define i16 @t_{name}{start}{body}\n{end}").unwrap();
    }
    for (name, cast, ty) in CONVERSIONS {
        let body = format!("%r = {cast} {ty} %x to bfloat");
        writeln!(ir, "define i16 @from_{name}({ty} %x) {{\n{body}\n{end}").unwrap();
    }
    ir
}

#[test]
fn every_result_is_rounded_once() {
    if !cfg!(target_arch = "x86_64") || !has_plugin_and(&["llc-22", "clang-22"]) {
        return;
    }
    // The arithmetic is the same for every target, but x86's rules do not ask for it.
    let taken = "format 1\nadmit operation { take bfloat }\n";
    let folder = support::folder(&[("x86/bfloat.rules", taken)]);
    let path = folder.path().display();
    run("cp", &format!("-r legalize-rules/. {path}"), "").ok();
    let flags = format!("-mtriple=x86_64-linux-gnu -relocation-model=pic -gmir-rules={path}");
    let assembly = llc(&flags, &tested_functions()).ok();
    let link = format!("-O1 -w test/plugin/bfloat.c -x assembler - -lm -o {path}/program");
    run("clang-22", &link, assembly).ok();
    assert_eq!(run(&format!("{path}/program"), "", "").ok(), "");
}

fn gpu(cpu: &str) -> String {
    format!("-mtriple=amdgcn-amd-amdhsa -verify-machineinstrs -mcpu={cpu}")
}

/// A function that passes its arguments on to an intrinsic of AMDGPU's, and after them `immediates`.
fn calling(intrinsic: &str, result: &str, parameters: &str, immediates: &str) -> String {
    format!(
        "define {result} @f({parameters}) {{
          %r = call {result} @llvm.amdgcn.{intrinsic}({parameters}{immediates})
          ret {result} %r
        }}"
    )
}

const ATOMIC_SUMS: &str =
    "define void @f(ptr addrspace(3) %p, ptr addrspace(3) %q, <2 x bfloat> %x, <2 x half> %y) {
      %first = atomicrmw fadd ptr addrspace(3) %p, <2 x bfloat> %x monotonic
      ; %second = atomicrmw fadd ptr addrspace(3) %q, <2 x half> %y monotonic
      ret void
    }";

#[test]
fn each_processor_uses_its_own_instructions() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let pairs = "<2 x bfloat> %a, <2 x bfloat> %b";
    let dot = |name, clamp| calling(name, "float", &format!("{pairs}, float %c"), clamp);
    let narrow_dot = calling(
        "fdot2.bf16.bf16",
        "bfloat",
        &format!("{pairs}, bfloat %c"),
        "",
    );
    let matrices = "<8 x bfloat> %a, <8 x bfloat> %b, <4 x float> %c";
    let product = calling(
        "mfma.f32.16x16x32.bf16",
        "<4 x float>",
        matrices,
        ", i32 0, i32 0, i32 0",
    );
    let rounding = "define <2 x bfloat> @f(<2 x float> %x) {
          %r = fptrunc <2 x float> %x to <2 x bfloat>
          ret <2 x bfloat> %r
        }";
    let tangent = calling("tanh", "bfloat", "bfloat %x", "");
    for (cpu, ir, wanted) in [
        ("gfx1250", &tangent[..], "v_tanh_f32"),
        ("gfx950", rounding, "v_cvt_pk_bf16_f32 v0, v0, v1\n"),
        ("gfx1250", rounding, "v_cvt_pk_bf16_f32 v0, v0, v1\n"),
        ("gfx950", &product, "v_mfma_f32_16x16x32_bf16 "),
        (
            "gfx950",
            &dot("fdot2c.f32.bf16", ", i1 0"),
            "v_dot2c_f32_bf16_e32 v2, v0, v1\n",
        ),
        (
            "gfx950",
            &dot("fdot2.f32.bf16", ", i1 0"),
            "v_dot2_f32_bf16 v0, v0, v1, v2\n",
        ),
        (
            "gfx1100",
            &dot("fdot2.f32.bf16", ", i1 1"),
            "v_dot2_f32_bf16 v0, v0, v1, v2 clamp\n",
        ),
        (
            "gfx1100",
            &narrow_dot,
            "v_dot2_bf16_bf16 v0.l, v0, v1, v2.l\n",
        ),
        ("gfx1201", &narrow_dot, "v_dot2_bf16_bf16 v0, v0, v1, v2\n"),
        ("gfx942", ATOMIC_SUMS, "ds_pk_add_bf16 v0, v2\n"),
    ] {
        let assembly = llc(&gpu(cpu), ir).ok();
        assert!(assembly.contains(wanted), "{cpu}: {assembly}");
    }
}

#[test]
fn values_are_passed_as_selectiondag_passes_them() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    for (cpu, ty, value, wanted) in [
        ("gfx900", "bfloat", "1.0", "v0, 0x3f80\n"),
        (
            "gfx900",
            "<2 x bfloat>",
            "<bfloat 1.0, bfloat 2.0>",
            "v0, 0x40003f80\n",
        ),
        ("gfx700", "bfloat", "1.0", "v0, 1.0\n"),
        (
            "gfx700",
            "<2 x bfloat>",
            "<bfloat 1.0, bfloat 2.0>",
            "v1, 2.0\n",
        ),
    ] {
        let ir = format!("define {ty} @f() {{ ret {ty} {value} }}");
        for selector in [
            "-global-isel-abort=1",
            "-gmir-only=none -global-isel-abort=0",
        ] {
            let assembly = llc(&format!("{} {selector}", gpu(cpu)), &ir).ok();
            assert!(assembly.contains(wanted), "{cpu} {selector}: {assembly}");
        }
    }
}

#[test]
fn what_would_be_done_on_halves_is_refused() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let inverse = calling("rcp", "bfloat", "bfloat %x", "");
    llc(&gpu("gfx1250"), &inverse).fails_with(1, "`on_bfloat=llvm.amdgcn.rcp` is not taken");
    llc(&gpu("gfx942"), &ATOMIC_SUMS.replace("; ", "")).fails_with(1, "from its twin for halves");
}

#[test]
fn selectiondag_gets_the_function_as_it_was_written() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    // This attribute is refused only after the translator has run.
    let ir = binary("fmul", "<3 x bfloat>").replace(") {", ") \"unlisted\" {");
    for cpu in ["gfx700", "gfx950"] {
        let fallen_back = llc(&format!("{} -global-isel-abort=0", gpu(cpu)), &ir).ok();
        let stock = format!("{} -global-isel -global-isel-abort=0", gpu(cpu));
        assert_eq!(fallen_back, run("llc-22", &stock, &ir).ok());
    }
}
