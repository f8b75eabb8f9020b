//! What differs between the lanes of a wave stays out of scalar registers, to the end of LLVM's pipeline.

use crate::{has_plugin_and, llc};

/// Waves of 64 and of 32 lanes, with and without true 16-bit registers.
const MACHINES: [&str; 4] = [
    "-mcpu=gfx900",
    "-mcpu=gfx1030",
    "-mcpu=gfx1100",
    "-mcpu=gfx1200 -mattr=+wavefrontsize64",
];

/// Two constants of type `ty` meet after a divergent branch, and are then extended.
fn constants_at_a_join(ty: &str) -> String {
    format!(
        "define i64 @f(i32 %x, ptr addrspace(1) %log) {{
entry:
  %bit = and i32 %x, 1
  %odd = icmp ne i32 %bit, 0
  br i1 %odd, label %note, label %join
note:
  store volatile i32 0, ptr addrspace(1) %log
  br label %join
join:
  %code = phi {ty} [1, %note], [0, %entry]
  %wide = sext {ty} %code to i64
  ret i64 %wide
}}"
    )
}

/// Each lane leaves with the scalar value, and the flag, of its own last trip.
const LAST_TRIP: &str = "
define i32 @f(i32 %x) {
entry:
  br label %loop
loop:
  %first = call i32 @llvm.amdgcn.readfirstlane(i32 %x)
  %low = trunc i32 %first to i1
  %own = icmp eq i32 %first, %x
  br i1 %own, label %exit, label %loop
exit:
  %result = select i1 %low, i32 %first, i32 7
  ret i32 %result
}";

/// The mask of the lanes that are done goes round both back edges.
const TWO_BACK_EDGES: &str = "
define i32 @f(i32 %x) {
entry:
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %head], [%next, %tail]
  %next = add i32 %i, 1
  %mixed = xor i32 %next, %x
  %low = and i32 %mixed, 3
  %skips = icmp ne i32 %low, 0
  br i1 %skips, label %head, label %tail
tail:
  %more = icmp ult i32 %next, 6
  br i1 %more, label %head, label %exit
exit:
  ret i32 %next
}";

/// The flag is the lowest bit of a half.
const FLAG_OF_A_HALF: &str = "
define i32 @f(i16 %a, i16 %b, ptr addrspace(1) %log) {
entry:
  %sum = add i16 %a, %b
  %less = icmp ult i16 %a, %b
  br i1 %less, label %note, label %join
note:
  %odd = trunc i16 %sum to i1
  store volatile i16 %sum, ptr addrspace(1) %log
  br label %join
join:
  %flag = phi i1 [%odd, %note], [false, %entry]
  %result = zext i1 %flag to i32
  ret i32 %result
}";

/// A vector comparison feeds a uniform flag.
const UNIFORM_FLAG: &str = "
define i32 @f(float inreg %level, i32 inreg %n, ptr addrspace(1) %log) {
entry:
  %high = fcmp ogt float %level, 1.0
  %none = icmp eq i32 %n, 0
  br i1 %none, label %note, label %join
note:
  store volatile i32 0, ptr addrspace(1) %log
  br label %join
join:
  %flag = phi i1 [%high, %entry], [true, %note]
  %result = select i1 %flag, i32 3, i32 9
  ret i32 %result
}";

/// Each has a scalar form, which must not be chosen for a PHI of the lanes.
const PRODUCT_AND_MAGNITUDE: &str = "
define i64 @f(i32 %x, i32 %y, ptr addrspace(1) %log) {
entry:
  %less = icmp ult i32 %x, %y
  br i1 %less, label %note, label %join
note:
  store volatile i32 0, ptr addrspace(1) %log
  br label %join
join:
  %factor = phi i32 [%x, %note], [-77, %entry]
  %magnitude = call i32 @llvm.abs.i32(i32 %factor, i1 false)
  store volatile i32 %magnitude, ptr addrspace(1) %log
  %wide = zext i32 %factor to i64
  %product = mul i64 %wide, 3000000019
  ret i64 %product
}";

/// A uniform loop after a kill in a divergent branch. `step` makes `%next` of `%i`.
fn loop_after_kill(step: &str) -> String {
    format!(
        "define amdgpu_ps void @f(i32 inreg %n, ptr addrspace(1) inreg %to, float %x, float %y) {{
entry:
  %inside = fcmp olt float %x, 4.0
  br i1 %inside, label %cut, label %exit
cut:
  %stays = fcmp olt float %y, 4.0
  call void @llvm.amdgcn.kill(i1 %stays)
  br label %loop
loop:
  %i = phi i32 [1, %cut], [%next, %loop]
  store volatile i32 %i, ptr addrspace(1) %to
  {step}
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}}"
    )
}

fn flags(machine: &str, level: &str) -> String {
    format!(
        "-mtriple=amdgcn-amd-amdpal {machine} {level} -global-isel-abort=1 -verify-machineinstrs"
    )
}

fn on_each_machine(check: impl Fn(&str)) {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    for machine in MACHINES {
        for level in ["-O0", "-O2"] {
            check(&flags(machine, level));
        }
    }
}

/// The validator runs whole waves, in which a scalar register has one value for all lanes.
fn assert_banks_keep_meaning(ir: &str) {
    on_each_machine(|flags| {
        let ran = llc(&format!("{flags} -gmir-validate"), ir);
        let is_judged =
            ran.err.contains("0 unknown, 0 differ") && !ran.err.contains("0 proved, 0 tested");
        assert!(is_judged, "{flags}: {}", ran.err);
        ran.ok();
    });
}

#[test]
fn each_lane_keeps_its_constant_at_a_join() {
    for ty in ["i1", "i16", "i32"] {
        assert_banks_keep_meaning(&constants_at_a_join(ty));
    }
}

#[test]
fn each_lane_keeps_the_values_of_its_last_trip() {
    assert_banks_keep_meaning(LAST_TRIP);
    assert_banks_keep_meaning(TWO_BACK_EDGES);
}

#[test]
fn the_users_of_a_divergent_phi_take_the_vector_unit() {
    assert_banks_keep_meaning(PRODUCT_AND_MAGNITUDE);
}

#[test]
fn flags_pass_through_phis() {
    assert_banks_keep_meaning(FLAG_OF_A_HALF);
    assert_banks_keep_meaning(UNIFORM_FLAG);
}

/// The validator stops before the selector, and LLVM's later passes could still move the copy out of the loop.
#[test]
fn a_scalar_value_reaches_a_vector_register_inside_its_loop() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    for machine in MACHINES {
        let code = llc(&flags(machine, "-O2"), LAST_TRIP).ok();
        let (_, from_read) = code.split_once("v_readfirstlane_b32 ").unwrap();
        let (scalar, rest) = from_read.split_once(',').unwrap();
        let (trip, _) = rest.split_once("s_cbranch_execnz").unwrap();
        let copies = |line: &str| {
            line.contains("mov_b32") && line.contains("v_") && line.contains(&format!(", {scalar}"))
        };
        assert!(trip.lines().any(copies), "{code}");
    }
}

/// LLVM would merge the counter's copy into that of the comparison, or sink the sum, and then fold the scalar register in.
#[test]
fn nothing_reads_a_scalar_counter_after_its_loop() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let step = regex::Regex::new(r"s_add_(?:co_)?[iu]32 (s\d+), (s\d+), 1\b").unwrap();
    for late in ["%i", "%next", "%sum"] {
        let ir = format!(
            "define i32 @f(i32 %x, i32 %y) {{
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %next = add i32 %i, 1
  %sum = xor i32 %i, %y
  %done = icmp eq i32 %i, %x
  br i1 %done, label %exit, label %loop
exit:
  %result = or i32 {late}, 16
  ret i32 %result
}}"
        );
        for machine in MACHINES {
            let code = llc(&flags(machine, "-O2"), &ir).ok();
            let (_, after) = code.split_once("s_cbranch_execnz").unwrap();
            let (after, _) = after.split_once("s_setpc").unwrap();
            let counters = step.captures(&code).expect(&code);
            let mut words = after.split([' ', ',', '\n']);
            assert!(
                !words.any(|it| it == &counters[1] || it == &counters[2]),
                "{code}"
            );
        }
    }
}

#[test]
fn a_loop_that_may_have_no_lane_counts_in_scalar_registers() {
    on_each_machine(|flags| {
        let code = llc(flags, &loop_after_kill("%next = add i32 %i, 3")).ok();
        assert!(
            code.contains("s_cmp_lt_u32") || code.contains("s_cmp_ge_u32"),
            "{code}"
        );
        assert!(!code.contains("s_cbranch_vcc"), "{code}");
    });
}

/// A pixel shader calls it even where a kill has left no lane.
#[test]
fn so_does_each_loop_of_a_function_that_a_shader_may_call() {
    let ir = "define amdgpu_gfx void @f(ptr addrspace(4) inreg %list, ptr addrspace(1) %to) {
entry:
  br label %loop
loop:
  %at = phi ptr addrspace(4) [%list, %entry], [%next, %loop]
  %item = load i32, ptr addrspace(4) %at
  store volatile i32 %item, ptr addrspace(1) %to
  %next = getelementptr i32, ptr addrspace(4) %at, i64 1
  %more = icmp ne i32 %item, 0
  br i1 %more, label %loop, label %exit
exit:
  ret void
}";
    on_each_machine(|flags| {
        for ir in [ir, &ir.replace("amdgpu_gfx ", "")] {
            let code = llc(flags, ir).ok();
            assert!(code.contains("s_cbranch_scc"), "{code}");
            assert!(!code.contains("s_cbranch_vcc"), "{code}");
        }
    });
}

/// With no lane on, a comparison of the vector unit is false.
#[test]
fn such_a_loop_ends_on_false_or_is_refused_if_its_step_needs_the_vector_unit() {
    let step = "%next = call i32 @llvm.fshl.i32(i32 %i, i32 %n, i32 5)";
    let branch = regex::Regex::new(r"s_cbranch_vcc(n?)z (\S+)").unwrap();
    on_each_machine(|flags| {
        let ran = llc(flags, &loop_after_kill(step));
        if ran.err.contains("may run with no lane switched on") {
            return;
        }
        let code = ran.ok();
        let found = branch.captures(&code).expect(&code);
        let before = &code[..found.get(0).unwrap().start()];
        let goes_back = before.contains(&format!("{}:", &found[2]));
        assert_eq!(goes_back, &found[1] == "n", "{code}");
    });
}

#[test]
fn no_scalar_load_takes_its_address_from_a_lane_after_a_kill() {
    let ir = "define amdgpu_ps float @f(ptr addrspace(4) %table, i32 %x, float %y) {
  %image = load <8 x i32>, ptr addrspace(4) %table, !invariant.load !{}
  %stays = fcmp olt float %y, 4.0
  call void @llvm.amdgcn.kill(i1 %stays)
  %texel = call float @llvm.amdgcn.image.load.1d(i32 1, i32 %x, <8 x i32> %image, i32 0, i32 0)
  ret float %texel
}";
    on_each_machine(|flags| {
        let code = llc(flags, ir).ok();
        let (_, from_read) = code.split_once("v_readfirstlane").unwrap();
        assert!(!from_read.contains("s_load_"), "{code}");
    });
}
