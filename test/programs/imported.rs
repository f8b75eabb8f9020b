//! Back ends that `gmir rules import` writes, with programs built through them and run.

use std::path::Path;

use crate::support::{GMIR, folder, has, run};
use crate::{Machine, build_and_run};

/// The programs compute on 128 bits, for which a 32-bit machine has no type unless it is asked.
const ARM: Machine = Machine {
    flags: "-target arm-linux-gnueabihf -fforce-enable-int128 -Wno-atomic-alignment",
    emulator: Some("qemu-arm"),
    libraries: [
        "/usr/arm-linux-gnueabihf/lib/libc.a",
        "/usr/lib/gcc-cross/arm-linux-gnueabihf/12/libstdc++.a",
    ],
};

const MIPS: Machine = Machine {
    flags: "-target mipsel-linux-gnu -fforce-enable-int128 -fno-pic -Wl,-z,execstack",
    emulator: Some("qemu-mipsel"),
    libraries: [
        "/usr/mipsel-linux-gnu/lib/libc.a",
        "/usr/lib/gcc-cross/mipsel-linux-gnu/12/libstdc++.a",
    ],
};

const POWERPC: Machine = Machine {
    flags: "-target powerpc64le-linux-gnu",
    emulator: Some("qemu-ppc64le"),
    libraries: [
        "/usr/powerpc64le-linux-gnu/lib/libc.a",
        "/usr/lib/gcc-cross/powerpc64le-linux-gnu/12/libstdc++.a",
    ],
};

const GLOBAL_ISEL: &str = "-mllvm -global-isel -mllvm -global-isel-abort=2 -Wglobal-isel";

/// A back end in a folder of its own.
struct Imported {
    folder: tempfile::TempDir,
    /// For clang.
    flags: String,
}

impl Imported {
    fn new(machine: &Machine) -> Option<Imported> {
        let plugin = crate::plugin_for(machine)?;
        let folder = folder(&[]);
        let path = folder.path().display();
        let triple = machine.flags.split(' ').nth(1).unwrap();
        run(
            GMIR,
            &format!("rules import -mtriple={triple} -o {path}"),
            "",
        )
        .ok();
        let flags =
            format!("-fplugin={plugin} -mllvm -gmir-rules={path} -mllvm -verify-machineinstrs");
        Some(Imported { folder, flags })
    }

    fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    /// The program must run right, and fall back less often than in LLVM's own GlobalISel.
    fn check(&self, machine: &Machine, source: &str, level: &str, more: &str) {
        let (own, of_llvm) = self.fallbacks(machine, source, level, more);
        assert!(
            own < of_llvm,
            "{source} at {level}: {own} fallbacks, and LLVM has {of_llvm}"
        );
    }

    /// With these rules, and with LLVM's own GlobalISel. The program must print what it does through SelectionDAG.
    fn fallbacks(
        &self,
        machine: &Machine,
        source: &str,
        level: &str,
        more: &str,
    ) -> (usize, usize) {
        let (_, expected) = build_and_run(machine, source, level);
        let (diagnostics, printed) = build_and_run(
            machine,
            source,
            &format!("{level} {GLOBAL_ISEL} {} {more}", self.flags),
        );
        assert_eq!(printed, expected, "{source} at {level}");
        let alone = format!(
            "{} {level} {GLOBAL_ISEL} -S -o /dev/null test/programs/{source}",
            machine.flags
        );
        let fallbacks = |diagnostics: &str| diagnostics.matches("used fallback path").count();
        let alone = run("clang-22", &alone, "");
        assert_eq!(alone.code, Some(0), "{}", alone.err);
        (fallbacks(&diagnostics), fallbacks(&alone.err))
    }
}

#[test]
fn arm_with_a_few_rules_added_runs_the_programs() {
    let Some(arm) = Imported::new(&ARM) else {
        return;
    };
    let tables = arm.text("tables.rules");
    for line in [
        "legal      s32  if hwdiv && thumb_mode || hwdiv_arm && !thumb_mode\n",
        "legal      s32, s64  if vfp2sp && !soft_float\n",
        "G_CONSTANT {\n    host       s32, p0\n",
    ] {
        assert!(tables.contains(line), "no `{line}` in\n{tables}");
    }
    assert!(
        arm.text("calls.rules")
            .contains("ADJCALLSTACKUP size, -1, 14, $noreg")
    );

    let added = "-mllvm -gmir-add-rules=examples/arm";
    for source in [
        "control.c",
        "floats.c",
        "integers.c",
        "threads.c",
        "vectors.c",
    ] {
        arm.check(&ARM, source, "-O2", added);
    }
    arm.check(&ARM, "control.c", "-O0 -fno-pic", added);
    arm.check(&ARM, "leaves.c", "-O2", "");

    // ARM's printer, and not its encoder, packs this operand.
    let rule = "format 1\ninstruction EORri: gpr\nG_XOR { (x, (const c)) => (EORri x, [value(c)], 14, $noreg, $noreg) }";
    let own = folder(&[("own.rules", rule)]);
    let compile = |mask: &str| {
        let flags = format!(
            "{} {GLOBAL_ISEL} {} -mllvm -gmir-add-rules={}",
            ARM.flags,
            arm.flags,
            own.path().display()
        );
        run(
            "clang-22",
            &format!("{flags} -O1 -xc - -S -o -"),
            format!("int f(int x) {{ return x ^ {mask}; }}"),
        )
    };
    assert!(compile("0xff00").ok().contains("#65280"));
    compile("0x101").fails_with(1, "own.rules:3: `EORri` cannot hold 257");
}

#[test]
fn mips_needs_no_edit() {
    let Some(mips) = Imported::new(&MIPS) else {
        return;
    };
    mips.check(&MIPS, "vectors.c", "-O2", "");
    mips.check(&MIPS, "floats.c", "-O1", "");
    mips.check(&MIPS, "leaves.c", "-O0", "");
    // LLVM's own GlobalISel takes more of this, and passes its variadic doubles wrongly.
    mips.fallbacks(&MIPS, "control.c", "-O2", "");
    // There a call is more than one instruction, so gmir divides in a loop.
    mips.check(&MIPS, "leaves.c", "-O2 -fPIC", "");
}

#[test]
fn powerpc_needs_no_edit() {
    if let Some(powerpc) = Imported::new(&POWERPC) {
        // LLVM's tables have no shift there, and little can be built without one.
        let (own, of_llvm) = powerpc.fallbacks(&POWERPC, "leaves.c", "-O2", "");
        assert!(own <= of_llvm, "{own} fallbacks, and LLVM has {of_llvm}");
    }
}

#[test]
fn an_import_says_what_it_cannot_do_and_keeps_edited_files() {
    let plugin = Path::new(GMIR).with_file_name("libgmir_llvm.so");
    if !has(&[plugin.to_str().unwrap(), "llc-22"]) {
        return;
    }
    let folder = folder(&[("tables.rules", "mine")]);
    let import = |flags: &str| {
        run(
            GMIR,
            &format!("rules import {flags} -o {}", folder.path().display()),
            "",
        )
    };
    import("-mtriple=sparc").fails_with(2, "only a target that has GlobalISel");
    import("-mtriple=arm -mcpu=cortx-a15").fails_with(2, "did you mean `cortex-a15`?");
    import("-mtriple=bpf").fails_with(2, "pass `--force`");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    import("-mtriple=bpf --force").fails_with(0, "nearly all functions will go to SelectionDAG");
}
