//! What a GPU's final code must hold, where a tuning step, a lowering or LLVM's selector could make it wrong.

use std::collections::HashSet;

use regex::Regex;

use crate::{has_plugin_and, llc};

/// The assembly of `ir`, with no fallback. `flags` begin with the processor.
fn assembly(flags: &str, ir: &str) -> String {
    let checks = "-global-isel-abort=1 -verify-machineinstrs";
    let flags = format!("-mtriple=amdgcn-amd-amdpal {checks} -mcpu={flags}");
    llc(&flags, ir).ok()
}

fn matches(text: &str, pattern: &str) -> bool {
    Regex::new(pattern).unwrap().is_match(text)
}

#[track_caller]
fn assert_has(text: &str, pattern: &str) {
    assert!(matches(text, pattern), "no /{pattern}/ in {text}");
}

#[track_caller]
fn assert_lacks(text: &str, pattern: &str) {
    assert!(!matches(text, pattern), "/{pattern}/ in {text}");
}

#[test]
fn a_tail_call_reads_each_slot_before_it_overwrites_it() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let words = |order: &[usize]| {
        let words = order.iter().map(|index| format!(", i32 %w{index}"));
        words.collect::<String>()
    };
    let taken = words(&[0, 1, 2, 3, 4, 5, 6]);
    let access = Regex::new(r"(?m)_(load|store)_\w+ .*s32( offset:\d+)?").unwrap();
    for order in [[6, 5, 4, 3, 2, 1, 0], [1, 2, 3, 4, 5, 6, 0]] {
        let passed = words(&order);
        let ir = format!(
            "declare hidden void @g(<31 x i32>{taken})
            define void @f(<31 x i32> %first{taken}) {{
              tail call void @g(<31 x i32> %first{passed})
              ret void
            }}"
        );
        for cpu in ["gfx803", "gfx1030"] {
            let code = assembly(cpu, &ir);
            let mut written = HashSet::new();
            for found in access.captures_iter(&code) {
                let slot = found.get(2).map(|offset| offset.as_str());
                match &found[1] {
                    "store" => _ = written.insert(slot),
                    _ => assert!(!written.contains(&slot), "{code}"),
                }
            }
            assert!(written.len() >= 6, "{code}");
        }
    }
}

#[test]
fn nothing_is_computed_before_a_whole_wave_is_set_up() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "define amdgpu_gfx_whole_wave i32 @f(i1 %on, <8 x i32> %x, <8 x i32> %y) {
      %less = icmp slt <8 x i32> %x, %y
      %product = mul <8 x i32> %x, %y
      %chosen = select <8 x i1> %less, <8 x i32> %product, <8 x i32> %y
      %all = call i32 @llvm.vector.reduce.xor(<8 x i32> %chosen)
      %result = select i1 %on, i32 %all, i32 9
      ret i32 %result
    }";
    let mir = assembly("gfx1201 -stop-after=instruction-select", ir);
    let (before, _) = mir.split_once("WHOLE_WAVE_FUNC_SETUP").unwrap();
    assert_lacks(before, " = V_");
}

#[test]
fn a_counter_is_not_read_from_the_first_lane_where_none_may_run() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let function = |convention: &str, step: &str| {
        format!(
            "define {convention} float @f(float inreg %start, i32 inreg %trips, i1 %keep) {{
            entry:
              {step}
              %seed = fptoui float %start to i32
              br label %loop
            loop:
              %hash = phi i32 [%seed, %entry], [%next, %loop]
              %next = mul i32 %hash, 31
              %more = icmp ne i32 %next, %trips
              br i1 %more, label %loop, label %exit
            exit:
              %result = bitcast i32 %next to float
              ret float %result
            }}"
        )
    };
    let code = |convention, step| assembly("gfx1030", &function(convention, step));
    let kill = "call void @llvm.amdgcn.kill(i1 %keep)";
    assert_lacks(&code("amdgpu_ps", ""), "v_readfirstlane");
    assert_lacks(&code("amdgpu_gs", kill), "v_readfirstlane");
}

#[test]
fn a_value_is_quieted_though_its_arithmetic_is_dropped() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    for arithmetic in [
        "fmul <2 x float> %x, <float 1.0, float 3.0>",
        "fadd <2 x float> %x, <float -0.0, float 3.0>",
        "fsub <2 x float> %x, <float 0.0, float 3.0>",
    ] {
        let ir = format!(
            "define <2 x float> @f(<2 x float> %x, <2 x float> %y) {{
              %same = {arithmetic}
              %most = call <2 x float> @llvm.maximumnum(<2 x float> %same, <2 x float> %y)
              ret <2 x float> %most
            }}"
        );
        for flags in ["gfx900 -O0", "gfx900 -O2"] {
            let quieting = r"v_max_f32\w* v\d+, v0, v0|v_(add|sub|subrev|mul)_f32\w* v\d+,.* v0";
            assert_has(&assembly(flags, &ir), quieting);
        }
    }
}

#[test]
fn canonical_values_are_flushed_on_old_processors() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let clamp = r#"define float @f(float %x) "denormal-fp-math-f32"="preserve-sign" {
      %flushed = call float @llvm.canonicalize(float %x)
      %raised = call float @llvm.maximumnum(float %flushed, float 0.0)
      %clamped = call float @llvm.minimumnum(float %raised, float 1.0)
      ret float %clamped
    }"#;
    assert_has(
        &assembly("gfx700", clamp),
        "v_mul_f32_e64 v0, 1.0, v0 clamp",
    );
    assert_has(&assembly("gfx900", clamp), "v_max_f32_e64 v0, v0, v0 clamp");

    let half = "define void @f(ptr addrspace(3) %p) {
      %x = load half, ptr addrspace(3) %p
      %canonical = call half @llvm.canonicalize(half %x)
      store half %canonical, ptr addrspace(3) %p
      ret void
    }";
    assert_has(
        &assembly("gfx700", half),
        "(?s)v_cvt_f32_f16.*v_cvt_f16_f32",
    );
}

#[test]
fn packed_integer_instructions_get_no_negations() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let negations = [
        "%pair = bitcast i32 %x to <2 x half>
         %negated = fneg <2 x half> %pair
         %bits = bitcast <2 x half> %negated to <2 x i16>",
        "%single = bitcast i32 %x to float
         %negated = fneg float %single
         %bits = bitcast float %negated to <2 x i16>",
    ];
    let operations = [
        "add <2 x i16> %bits, %y",
        "lshr <2 x i16> %y, %bits",
        "call <2 x i16> @llvm.usub.sat(<2 x i16> %bits, <2 x i16> %y)",
    ];
    for negation in negations {
        for operation in operations {
            let ir = format!(
                "define <2 x i16> @f(i32 %x, <2 x i16> %y) {{
                  {negation}
                  %result = {operation}
                  ret <2 x i16> %result
                }}"
            );
            for flags in ["gfx900 -O0", "gfx1100 -O2"] {
                let code = assembly(flags, &ir);
                assert_lacks(&code, "neg_(lo|hi)");
                assert_has(&code, "0x8000");
            }
        }
    }
}

#[test]
fn a_changed_sign_reaches_an_instruction_on_integers() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let words = ["float", "i32"];
    let halves = ["half", "i16"];
    let uses = [
        (words, "float", "sitofp i32 %bits to float"),
        (
            words,
            "float",
            "call float @llvm.ldexp(float 3.0, i32 %bits)",
        ),
        (
            words,
            "i32",
            "call i32 @llvm.amdgcn.cvt.pk.u8.f32(float 3.0, i32 1, i32 %bits)",
        ),
        (words, "i32", "mul i32 %bits, 12345"),
        (words, "i32", "call i32 @llvm.ctlz(i32 %bits, i1 false)"),
        (
            words,
            "i64",
            "call i64 @llvm.amdgcn.icmp.i64.i32(i32 %bits, i32 7, i32 40)",
        ),
        (halves, "half", "uitofp i16 %bits to half"),
        (halves, "i16", "call i16 @llvm.sadd.sat(i16 %bits, i16 5)"),
    ];
    for ([float, integer], result, operation) in uses {
        let negation = format!("fneg {float} %x");
        let magnitude = format!("call {float} @llvm.fabs({float} %x)");
        for (change, logic) in [(negation, "v_xor_b.*8000"), (magnitude, "v_and_b.*7fff")] {
            let ir = format!(
                "define {result} @f({float} %x) {{
                  %changed = {change}
                  %bits = bitcast {float} %changed to {integer}
                  %result = {operation}
                  ret {result} %result
                }}"
            );
            assert_has(&assembly("gfx900", &ir), logic);
        }
    }
}

#[test]
fn an_indexed_write_reads_one_scalar_register() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    for lane in ["i32", "i64"] {
        let ir = format!(
            "define <16 x {lane}> @f(<16 x {lane}> %all, {lane} inreg %one, i32 inreg %index) {{
              %changed = insertelement <16 x {lane}> %all, {lane} %one, i32 %index
              ret <16 x {lane}> %changed
            }}"
        );
        assert_has(&assembly("gfx803", &ir), r"v_movreld_b32\w* v\d+, v\d+");
    }
}

#[test]
fn a_lane_that_is_negated_twice_keeps_its_sign() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "define <2 x half> @f(<2 x half> %x, <2 x half> %y) {
      %low = extractelement <2 x half> %x, i32 0
      %negated_low = fneg half %low
      %mixed = insertelement <2 x half> %x, half %negated_low, i32 0
      %negated = fneg <2 x half> %mixed
      %product = fmul <2 x half> %negated, %y
      ret <2 x half> %product
    }";
    for flags in ["gfx900 -O0", "gfx900 -O2"] {
        let code = assembly(flags, ir);
        assert_eq!(matches(&code, "neg_lo"), matches(&code, "v_xor"), "{code}");
    }
}

#[test]
fn a_shuffle_picks_the_half_of_the_wave_by_the_lane() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "define float @f(float %value) {
      %fetched = call float @llvm.amdgcn.wave.shuffle(float %value, i32 37)
      ret float %fetched
    }";
    let code = assembly("gfx1100 -mattr=+wavefrontsize64", ir);
    assert_has(&code, "v_permlane64_b32");
    assert_has(&code, r"v_xor_b32\w* v\d+, 37, v\d+");
}

#[test]
fn a_gather_of_halves_gets_four_registers_where_it_needs_them() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "define amdgpu_ps <4 x half> @f(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %x) {
      %texels = call <4 x half> @llvm.amdgcn.image.gather4.2d.v4f16.f32(
          i32 2, float %x, float %x, <8 x i32> %image, <4 x i32> %sampler, i1 0, i32 0, i32 0)
      ret <4 x half> %texels
    }";
    for (cpu, registers) in [("gfx810", "0:3"), ("gfx906", "0:3"), ("gfx1030", "0:1")] {
        let flags = format!("-mtriple=amdgcn-amd-amdpal -mcpu={cpu} -global-isel-abort=0");
        assert_has(
            &llc(&flags, ir).ok(),
            &format!(r"image_gather4 +v\[{registers}\]"),
        );
    }
}

#[test]
fn a_kernel_knows_its_lds_id() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "define amdgpu_kernel void @f(ptr addrspace(1) %to) !llvm.amdgcn.lds.kernel.id !0 {
      %id = call i32 @llvm.amdgcn.lds.kernel.id()
      store i32 %id, ptr addrspace(1) %to
      ret void
    }
    !0 = !{i32 57}";
    assert_has(&assembly("gfx1030", ir), r"v_mov_b32\w* v\d+, 57\n");
}

#[test]
fn a_word_from_the_middle_of_a_long_is_no_empty_field() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    for (ty, amount, mask) in [
        ("i64", "5", "u0xffffffff"),
        ("<2 x i64>", "splat (i64 5)", "splat (i64 u0xffffffff)"),
    ] {
        let ir = format!(
            "define {ty} @f({ty} %x) {{
              %shifted = lshr {ty} %x, {amount}
              %word = and {ty} %shifted, {mask}
              ret {ty} %word
            }}"
        );
        for flags in ["gfx900 -O0", "gfx900 -O2"] {
            assert_lacks(&assembly(flags, &ir), "v_bfe");
        }
    }
}

#[test]
fn a_long_is_extended_from_its_upper_word() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    for place in ["", "inreg"] {
        let ir = format!(
            "define <2 x i64> @f(<2 x i64> {place} %x) {{
              %raised = shl <2 x i64> %x, <i64 8, i64 20>
              %extended = ashr <2 x i64> %raised, <i64 8, i64 20>
              ret <2 x i64> %extended
            }}"
        );
        let mir = assembly("gfx900 -stop-before=instruction-select", &ir);
        assert_lacks(&mir, r"\(s64\) = G_SEXT_INREG");
    }
}

#[test]
fn a_clamp_with_crossed_bounds_gives_its_last_bound() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "define i16 @f(i64 %x) {
      %raised = call i64 @llvm.smax(i64 %x, i64 900)
      %capped = call i64 @llvm.smin(i64 %raised, i64 41)
      %short = trunc i64 %capped to i16
      ret i16 %short
    }";
    for flags in ["gfx900 -O0", "gfx900 -O2"] {
        assert_lacks(&assembly(flags, ir), "v_med3");
    }
}

#[test]
fn a_call_of_an_unknown_intrinsic_is_refused() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "declare void @llvm.amdgcn.no.such(i32)
    define void @f(i32 %x) {
      call void @llvm.amdgcn.no.such(i32 %x)
      ret void
    }";
    let flags = "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -global-isel-abort=2";
    let ran = llc(flags, ir);
    assert_has(&ran.err, "first argument for the callee");
    assert_has(&ran.ok(), "llvm.amdgcn.no.such@");
}

#[test]
fn llvm_makes_no_bad_machine_code_of_these() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let lane_of_a_load = "define i16 @f(ptr addrspace(1) %from, i32 inreg %index) {
      %all = load <8 x i16>, ptr addrspace(1) %from
      %one = extractelement <8 x i16> %all, i32 %index
      ret i16 %one
    }
    define i32 @g(ptr addrspace(1) %from, i32 inreg %index) {
      %all = load <8 x i32>, ptr addrspace(1) %from
      %one = extractelement <8 x i32> %all, i32 %index
      ret i32 %one
    }";
    let pointer_from_a_buffer = "define void @f(ptr addrspace(8) inreg %buffer) {
      %to = call ptr @llvm.amdgcn.raw.ptr.buffer.load.p0(ptr addrspace(8) %buffer, i32 8, i32 0, i32 0)
      store i32 1, ptr %to
      ret void
    }";
    let stack_of_a_kernel = "define amdgpu_kernel void @f(ptr addrspace(1) %to) {
      %top = call ptr addrspace(5) @llvm.stacksave.p5()
      store ptr addrspace(5) %top, ptr addrspace(1) %to
      ret void
    }";
    for cpu in ["gfx900", "gfx1100"] {
        assert_lacks(&assembly(cpu, lane_of_a_load), "s_mul_u64");
        assert_has(&assembly(cpu, pointer_from_a_buffer), "flat_store");
        assert_has(&assembly(cpu, stack_of_a_kernel), r"\bs32\b");
    }
}

#[test]
fn a_uniform_field_takes_five_bits_of_its_width() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "define amdgpu_cs i32 @f(i32 inreg %word, i32 inreg %width) {
      %field = call i32 @llvm.amdgcn.ubfe.i32(i32 %word, i32 3, i32 %width)
      ret i32 %field
    }";
    assert_has(&assembly("gfx900", ir), r"s_and_b32 s\d+, s1, 31");
}

#[test]
fn a_descriptor_is_loaded_through_the_first_lane_only_where_one_runs() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let code = |convention: &str| {
        let ir = format!(
            "define {convention} float @f(ptr addrspace(4) %table, i32 %x) {{
              %place = getelementptr i8, ptr addrspace(4) %table, i64 64
              %image = load <8 x i32>, ptr addrspace(4) %place
              %texel = call float @llvm.amdgcn.image.load.1d(i32 1, i32 %x, <8 x i32> %image, i32 0, i32 0)
              ret float %texel
            }}"
        );
        assembly("gfx900", &ir)
    };
    let (compute, pixel) = (code("amdgpu_cs"), code("amdgpu_ps"));
    assert_eq!(compute.matches("v_readfirstlane").count(), 2);
    assert_has(&compute, "s_load_dwordx8");
    assert_eq!(pixel.matches("v_readfirstlane").count(), 8);
    assert_lacks(&pixel, "s_load_dwordx8");
}

#[test]
fn a_uniform_division_ends_in_the_scalar_unit_only_where_a_lane_runs() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let code = |convention: &str| {
        let ir = format!(
            "define {convention} float @f(i32 inreg %x, i32 inreg %y) {{
              %quotient = udiv i32 %x, %y
              %bits = bitcast i32 %quotient to float
              ret float %bits
            }}"
        );
        assembly("gfx900", &ir)
    };
    assert_lacks(&code("amdgpu_cs"), "v_mul_hi_u32");
    assert_lacks(&code("amdgpu_ps"), "v_readfirstlane");
}

#[test]
fn a_scalar_half_pairs_with_a_vector_half() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "define <2 x i16> @f(<2 x i16> inreg %a, <2 x i16> %b) {
      %mixed = shufflevector <2 x i16> %a, <2 x i16> %b, <2 x i32> <i32 1, i32 2>
      ret <2 x i16> %mixed
    }";
    for flags in ["gfx1100 -O0", "gfx1100 -O2"] {
        assert_has(&assembly(flags, ir), r"v_\w+ v\d+");
    }
}

#[test]
fn a_mask_that_more_lanes_made_is_cut_to_those_that_run() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let branch = "define amdgpu_cs void @f(ptr addrspace(1) inreg %p, float inreg %a, float inreg %b, i32 %id) {
          %outer = fcmp ogt float %a, 1.0
          %kept = select i1 %outer, i32 %id, i32 7
          store volatile i32 %kept, ptr addrspace(1) %p
          %few = icmp ult i32 %id, 5
          br i1 %few, label %in, label %end
        in:
          %inner = fcmp ogt float %b, 2.0
          %one = xor i1 %outer, %inner
          br i1 %one, label %then, label %join
        then:
          store volatile i16 2, ptr addrspace(1) %p
          br label %join
        join:
          store volatile i32 3, ptr addrspace(1) %p
          br label %end
        end:
          ret void
        }";
    let ballot = "define amdgpu_ps i64 @f(i32 %x, i1 %stays) {
          %zero = icmp eq i32 %x, 0
          call void @llvm.amdgcn.kill(i1 %stays)
          %all = call i64 @llvm.amdgcn.ballot.i64(i1 %zero)
          ret i64 %all
        }";
    for cpu in ["gfx900 -O0", "gfx900 -O2"] {
        assert_has(
            &assembly(cpu, branch),
            r"s_and_b64 vcc, .*exec.*\s+(.*\s+)?s_cbranch_vcc",
        );
        assert_has(&assembly(cpu, ballot), r"s_and_b64 s\[\d+:\d+\], \S+, exec");
    }
}

#[test]
fn a_frozen_value_that_some_lanes_lack_decides_no_branch_of_the_wave() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "define amdgpu_cs void @f(ptr addrspace(1) inreg %p, i32 inreg %n, i32 %id) {
          %few = icmp ult i32 %id, 5
          br i1 %few, label %set, label %join
        set:
          store volatile i32 0, ptr addrspace(1) %p
          %square = mul i32 %n, %n
          br label %join
        join:
          %some = phi i32 [ %square, %set ], [ poison, %0 ]
          %frozen = freeze i32 %some
          %large = icmp ugt i32 %frozen, 9
          br i1 %large, label %then, label %end
        then:
          store volatile i32 %id, ptr addrspace(1) %p
          br label %end
        end:
          ret void
        }";
    let flags = "-mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -global-isel-abort=2";
    assert_has(&llc(flags, ir).err, "branches on a frozen value");
}

#[test]
fn operands_survive_the_move_to_another_unit() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "define amdgpu_ps i32 @f(<4 x i32> inreg %buffer, i32 inreg %x, i16 inreg %half, i32 %at, ptr %p) {
          %loaded = call i32 @llvm.amdgcn.s.buffer.load.i32(<4 x i32> %buffer, i32 %at, i32 1)
          store i32 %loaded, ptr %p
          %whole = call i16 @llvm.amdgcn.strict.wwm.i16(i16 %half)
          store volatile i16 %whole, ptr %p
          %field = call i32 @llvm.amdgcn.sbfe.i32(i32 %x, i32 -28, i32 8)
          ret i32 %field
        }";
    let code = assembly("gfx1100", ir);
    assert_has(&code, "buffer_load_b32 .* glc");
    assert_has(&code, "s_bfe_i32 .* 0x80004");
}

#[test]
fn the_stack_pointer_overwrites_no_input() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "define amdgpu_cs void @f(<34 x i32> inreg %inputs, i32 %count) {
          %slot = alloca i32, i32 %count, addrspace(5)
          %input = extractelement <34 x i32> %inputs, i32 32
          store volatile i32 %input, ptr addrspace(5) %slot
          ret void
        }";
    let code = llc(
        "-mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -global-isel-abort=0",
        ir,
    )
    .ok();
    assert_has(&code, r"v_mov_b32_e32 v\d+, s32");
    assert_lacks(&code, r"s_mov\w* s32,");
}

#[test]
fn a_gather_of_halves_is_selectiondags_where_it_needs_four_registers() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let variants = [
        ("lz.2d", "float %x, float %y"),
        ("2d", "half %h, half %h"),
        ("l.cube", "float %x, float %y, float %x, float %y"),
        (
            "c.b.cl.o.2darray",
            "i32 3, float %x, float %y, float %x, float %y, float %x, float %y",
        ),
    ];
    let gather = Regex::new(r"IMAGE_GATHER4\w+ .*?, .*?, .*?, (.*) ::").unwrap();
    for (variant, address) in variants {
        let ir = format!(
            "define amdgpu_ps <4 x half> @f(<8 x i32> %image, <4 x i32> inreg %sampler, float %x, float %y, half %h) {{
              %four = call <4 x half> @llvm.amdgcn.image.gather4.{variant}(i32 2, {address}, <8 x i32> %image,
                  <4 x i32> %sampler, i1 0, i32 0, i32 1)
              ret <4 x half> %four
            }}"
        );
        let flags = "gfx900 -stop-after=finalize-isel";
        let [ours, theirs] = [flags, &format!("{flags} -global-isel=0")].map(|flags| {
            let code = assembly(flags, &ir);
            let found = gather.captures(&code).unwrap();
            (
                found[0].split(' ').next().unwrap().to_owned(),
                found[1].to_owned(),
            )
        });
        assert!(ours.0.contains("_V4_V"), "{ours:?}");
        assert_eq!(ours, theirs);
        let validating = "-mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -gmir-validate -filetype=null";
        assert_has(&llc(validating, &ir).err, " 1 tested, ");
    }
}

#[test]
fn what_llvms_translator_crashes_on_is_compiled() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "define spir_kernel void @f(ptr addrspace(1) %p, {} %nothing) {
          %steps = call <4 x i32> @llvm.stepvector()
          %last = extractelement <4 x i32> %steps, i32 3
          store i32 %last, ptr addrspace(1) %p
          ret void
        }";
    // LLVM takes its default for a processor that it does not know.
    for cpu in ["gfx900", "nonesuch"] {
        assert_has(&assembly(cpu, ir), r"v_mov_b32_e32 v\d, 3\n");
    }
}

#[test]
fn a_sum_that_only_the_loops_exit_reads_is_made_on_each_trip() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "define amdgpu_cs float @f(i32 inreg %trips, i32 inreg %start, i32 %id) {
          %leaves = icmp ult i32 %id, 8
          %is_empty = icmp eq i32 %trips, 0
          br i1 %is_empty, label %end, label %loop
        loop:
          %count = phi i32 [ 0, %0 ], [ %next, %loop ]
          %sum = phi i32 [ %start, %0 ], [ %more, %loop ]
          %least = call i32 @llvm.smin(i32 %sum, i32 %id)
          %more = add i32 %count, %least
          %next = add nuw nsw i32 %count, 1
          %is_last = icmp eq i32 %next, %trips
          %done = select i1 %leaves, i1 true, i1 %is_last
          br i1 %done, label %end, label %loop
        end:
          %last = phi i32 [ %start, %0 ], [ %more, %loop ]
          %result = bitcast i32 %last to float
          ret float %result
        }";
    let code = assembly("gfx942", ir);
    let (_, after_loop) = code.split_once("s_cbranch_execnz").unwrap();
    assert_lacks(after_loop, r"v_add\w* .*\bs\d");
}
