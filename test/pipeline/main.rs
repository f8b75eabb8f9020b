//! gmir-llc as a stage of LLVM 22's pipeline, beside llc's own legalizer.

#[path = "../support/mod.rs"]
mod support;

use support::{GMIR, LLC, folder, has, run, run_in};

const HSA: &str = "-mtriple=amdgcn-amd-amdhsa";
const ALL_PASSES: &str = "-run-pass=prelegalizer-combiner,legalizer,postlegalizer-combiner,amdgpu-valu-combiner,regbankselect";
const NEEDED_PASSES: &str = "-run-pass=legalizer,regbankselect";

fn compile(flags: &str) -> String {
    run(
        "clang-22",
        &format!("-target amdgcn-amd-amdhsa -nogpulib -S -emit-llvm -o - {flags} test/pipeline/kernels.cl"),
        "",
    )
    .ok()
}

fn stop_after(pass: &str, flags: &str, ir: impl AsRef<[u8]>) -> String {
    let flags = format!("{flags} -global-isel -stop-after={pass} -o -");
    run("llc-22", &flags, ir).ok()
}

fn translate(flags: &str, ir: impl AsRef<[u8]>) -> String {
    stop_after("irtranslator", flags, ir)
}

fn finish(flags: &str, mir: &str) -> support::Ran {
    let resume = "-x mir -global-isel -global-isel-abort=1 -start-before=instruction-select";
    run(
        "llc-22",
        &format!("{flags} {resume} -verify-machineinstrs -o -"),
        mir,
    )
}

/// What the kernel descriptors say, register counts and code size aside.
fn descriptors(assembly: &str) -> Vec<&str> {
    assembly
        .lines()
        .map(str::trim)
        .filter(|line| {
            // The expression for the last has the code's size in it.
            let counts = [
                "next_free",
                "reserve_vcc",
                "accum_offset",
                "inst_pref_size",
                "named_barrier_count",
            ];
            line.starts_with(".amdhsa_") && !counts.iter().any(|count| line.contains(count))
        })
        .collect()
}

#[test]
fn opencl_kernels_become_code_objects_with_llcs_descriptors() {
    if !has(&["clang-22", "llc-22", "ld.lld-22"]) {
        return;
    }
    for (cpu, level) in [
        "gfx700", "gfx803", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250",
    ]
    .into_iter()
    .flat_map(|cpu| [(cpu, "-O0"), (cpu, "-O2 -g")])
    {
        let ir = compile(&format!("-mcpu={cpu} {level}"));
        let flags = format!("{HSA} -mcpu={cpu} {}", &level[..3]);
        let mir = translate(&flags, &ir);
        // llc's own passes take the same route, as it leaves sizes as expressions there. They fail on debug values,
        // and their combiners crash.
        let plain = compile(&format!("-mcpu={cpu} {}", &level[..3]));
        let quiet =
            "-amdgpuregbankcombiner-disable-rule=* -amdgpupostlegalizercombiner-disable-rule=*";
        let to_selector =
            format!("{flags} {quiet} -global-isel -stop-before=instruction-select -o -");
        let theirs = finish(&flags, &run("llc-22", &to_selector, plain).ok()).ok();
        for passes in [NEEDED_PASSES, ALL_PASSES] {
            let legal = run(
                LLC,
                &format!("-mcpu={cpu} {passes} -verify-machineinstrs"),
                &mir,
            )
            .ok();
            assert!(descriptors(&theirs).len() > 30);
            assert_eq!(
                descriptors(&finish(&flags, &legal).ok()),
                descriptors(&theirs),
                "{flags}"
            );
            let validate = format!("validate -mcpu={cpu} {passes} --trials 20 --allow-unknown -");
            let verdicts = run(GMIR, &validate, &mir).ok();
            // Twenty trials may find no input for which one of the kernels is defined.
            let unknown = verdicts.matches(": unknown\n").count();
            let undefined = verdicts.matches("no trial saw a defined result").count();
            assert!(unknown <= 1 && unknown == undefined, "{verdicts}");
            let folder = folder(&[]);
            std::fs::write(
                folder.path().join("kernels.o"),
                finish(&format!("{flags} -filetype=obj"), &legal).bytes,
            )
            .unwrap();
            run_in(
                folder.path(),
                "ld.lld-22",
                "-shared kernels.o -o kernels.hsaco",
                "",
            )
            .ok();
        }
    }
}

/// A loop around a call, a variable in LDS, and inline assembly that wants a scalar register.
#[test]
fn the_route_through_text_keeps_what_is_not_an_instruction() {
    if !has(&["llc-22"]) {
        return;
    }
    let ir = r#"@shared = internal addrspace(3) global [24 x i32] poison
    define amdgpu_kernel void @k(ptr addrspace(1) %callees) {
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %own = getelementptr ptr, ptr addrspace(1) %callees, i32 %lane
      %callee = load ptr, ptr addrspace(1) %own
      %result = call i32 %callee(i32 %lane)
      %slot = getelementptr i32, ptr addrspace(3) @shared, i32 %lane
      store volatile i32 %result, ptr addrspace(3) %slot
      call void asm sideeffect "; takes $0", "s"(i32 %result)
      ret void
    }"#;
    for flags in ["-mcpu=gfx900 -O0", "-mcpu=gfx1100 -O2"] {
        let flags = format!("{HSA} {flags}");
        for passes in [NEEDED_PASSES, ALL_PASSES] {
            let passes = format!("{flags} {passes} -verify-machineinstrs");
            let code = finish(&flags, &run(LLC, &passes, translate(&flags, ir)).ok()).ok();
            let (_, from_call) = code.split_once("s_swappc_b64").unwrap();
            let (_, after_loop) = from_call.split_once("s_cbranch_execnz").unwrap();
            let (before_use, _) = after_loop.split_once("; takes s").unwrap();
            assert!(before_use.contains("v_readfirstlane_b32"), "{code}");
            assert!(
                code.contains(".amdhsa_group_segment_fixed_size 96"),
                "{code}"
            );
        }
    }
}

#[test]
fn debug_information_changes_no_instruction() {
    if !has(&["clang-22", "llc-22"]) {
        return;
    }
    let mir = translate(
        &format!("{HSA} -mcpu=gfx803"),
        compile("-mcpu=gfx803 -O2 -g"),
    );
    let location = regex::Regex::new(r",? debug-location (![0-9]+|!DILocation\(.*?\))").unwrap();
    let stripped = |text: &str| {
        text.lines()
            .filter(|line| !line.contains("DBG_VALUE"))
            .map(|line| location.replace(line, "") + "\n")
            .collect::<String>()
    };
    let opcodes = |text: &str| {
        text.split_whitespace()
            .filter(|word| word.starts_with("G_"))
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    for passes in [NEEDED_PASSES, ALL_PASSES] {
        let with = run(LLC, &format!("-mcpu=gfx803 {passes}"), &mir).ok();
        assert_eq!(
            opcodes(&with),
            opcodes(&run(LLC, &format!("-mcpu=gfx803 {passes}"), stripped(&mir)).ok())
        );
        assert!(
            with.contains("DBG_VALUE %")
                && with
                    .lines()
                    .filter(|line| line.contains("G_FMA"))
                    .all(|line| line.contains("debug-location"))
        );
    }
}

/// The validator gives each buffer and image opcode a meaning that depends on all its operands.
#[test]
fn buffer_and_image_operands_are_llcs() {
    if !has(&["llc-22"]) {
        return;
    }
    let register = regex::Regex::new(r"%\d+(:\w+)?(\([^)]*\))?").unwrap();
    for (name, cpu) in [
        ("resources", "tonga"),
        ("resources", "stoney"),
        ("resources", "gfx900"),
        ("short-addresses", "gfx900"),
        ("resources", "gfx1030"),
        ("resources", "gfx1201"),
        ("short-addresses", "gfx1100"),
        ("recent-images", "gfx1010"),
        ("recent-images", "gfx1030"),
        ("recent-images", "gfx1100"),
        ("recent-images", "gfx1201"),
        ("gfx12-images", "gfx1201"),
        ("rays", "gfx1013"),
        ("rays", "gfx1030"),
        ("rays", "gfx1100"),
        ("rays", "gfx1201"),
    ] {
        let ir = std::fs::read(format!("test/pipeline/{name}.ll")).unwrap();
        let flags = format!("-mtriple=amdgcn-mesa-mesa3d -mcpu={cpu}");
        let mir = run(
            "llc-22",
            &format!("{flags} -global-isel -stop-before=legalizer -o -"),
            &ir,
        )
        .ok();
        let theirs = stop_after("legalizer", &flags, &ir);
        let ours = run(LLC, &flags, &mir).ok();
        run_in(
            folder(&[("theirs.mir", &theirs)]).path(),
            GMIR,
            &format!("validate {flags} --strict theirs.mir --against -"),
            &ours,
        )
        .ok();
        run(GMIR, &format!("validate {flags} --strict -"), &mir).ok();
        let accesses = |text: &str| {
            text.lines()
                .filter(|line| line.contains("G_AMDGPU_"))
                .map(|line| register.replace_all(line, "%").into_owned())
                .collect::<Vec<_>>()
        };
        assert_eq!(accesses(&ours), accesses(&theirs), "{cpu}");
        let banked = run(LLC, &format!("{flags} -run-pass=regbankselect"), &ours).ok();
        finish(&flags, &banked).ok();
    }
}

#[test]
fn every_processor_and_feature_that_llc_lists_is_known() {
    if !has(&["llc-22"]) {
        return;
    }
    let help = run("llc-22", "-mtriple=amdgcn -mcpu=help", "").err;
    let (processors, features) = help.split_once("Available features").unwrap();
    let entry = regex::Regex::new(r"(?m)^  (\S+) +- ").unwrap();
    let names = |list: &str| -> Vec<String> {
        entry
            .captures_iter(list)
            .map(|found| found[1].to_owned())
            .collect()
    };
    let backend = gmir::targets::amdgpu();
    let pipeline = gmir::pipeline::Pipeline::new(&backend, "amdgcn--", "", "").unwrap();
    assert!(names(processors).len() > 70);
    for cpu in names(processors) {
        pipeline.rules().subtarget("amdgcn--", &cpu, "").unwrap();
    }
    for feature in names(features) {
        let subtarget = pipeline
            .rules()
            .subtarget("amdgcn--", "gfx900", &format!("-{feature}"))
            .unwrap();
        assert_eq!(subtarget.warnings().next(), None);
    }
}

#[test]
fn llvm_selects_what_its_own_legalizer_leaves_unselectable() {
    if !has(&["llc-22"]) {
        return;
    }
    let ir = std::fs::read("test/pipeline/selectable.ll").unwrap();
    for (cpu, level) in [
        ("gfx900", "-O0"),
        ("gfx900", "-O2"),
        ("gfx1030", "-O2"),
        ("gfx1100", "-O2"),
    ] {
        let flags = format!("{HSA} -mcpu={cpu} {level}");
        let mir = translate(&flags, &ir);
        let legal = run(LLC, &format!("{flags} {NEEDED_PASSES}"), &mir).ok();
        assert!(finish(&flags, &legal).ok().contains("image_store"));
    }
}
