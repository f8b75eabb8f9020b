//! Small C and C++ programs, built by clang through the plugin for each CPU, and run. Each must print what it does when
//! SelectionDAG compiles it, and no function that LLVM can translate may fall back.
//!
//! Build the plugin first: `cargo build -p gmir-llvm`.

mod imported;
mod signatures;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use support::{GMIR, Ran, has, run};

/// A target, and what its programs need in order to link and run.
struct Machine {
    /// For clang.
    flags: &'static str,
    /// With its options. `None` for the host.
    emulator: Option<&'static str>,
    libraries: [&'static str; 2],
}

const AARCH64: Machine = Machine {
    flags: "-target aarch64-linux-gnu",
    emulator: Some("qemu-aarch64"),
    libraries: [
        "/usr/aarch64-linux-gnu/lib/libc.a",
        "/usr/lib/gcc-cross/aarch64-linux-gnu/12/libstdc++.a",
    ],
};

const AARCH64_EXTENDED: Machine = Machine {
    flags: "-target aarch64-linux-gnu -march=armv8.4-a+fp16",
    ..AARCH64
};

const RISCV64: Machine = Machine {
    flags: "-target riscv64-linux-gnu -march=rv64gc",
    emulator: Some("qemu-riscv64"),
    libraries: [
        "/usr/riscv64-linux-gnu/lib/libc.a",
        "/usr/lib/gcc-cross/riscv64-linux-gnu/12/libstdc++.a",
    ],
};

/// No optimizer sees the program before the code generator does.
const AARCH64_AS_WRITTEN: Machine = Machine {
    flags: "-target aarch64-linux-gnu -Xclang -disable-llvm-passes -Wno-override-module",
    ..AARCH64
};

const AARCH64_GUARDED: Machine = Machine {
    flags: "-target aarch64-linux-gnu -fstack-protector-all -fPIC",
    ..AARCH64
};

/// The driver allows only a register that a program may not read, so the flags go past it.
const AARCH64_GUARDED_BY_THREAD: Machine = Machine {
    flags: "-target aarch64-linux-gnu -fstack-protector-all -Xclang -mstack-protector-guard=sysreg \
            -Xclang -mstack-protector-guard-reg=tpidr_el0 -Xclang -mstack-protector-guard-offset=0",
    ..AARCH64
};

const RISCV64_GUARDED: Machine = Machine {
    flags: "-target riscv64-linux-gnu -fstack-protector-all -fno-pic",
    ..RISCV64
};

const RISCV64_GUARDED_PIC: Machine = Machine {
    flags: "-target riscv64-linux-gnu -fstack-protector-all -fPIC",
    ..RISCV64
};

const RISCV64_GUARDED_BY_THREAD: Machine = Machine {
    flags: "-target riscv64-linux-gnu -fstack-protector-all -mstack-protector-guard=tls \
            -mstack-protector-guard-reg=tp -mstack-protector-guard-offset=-16",
    ..RISCV64
};

const RISCV64_WITH_HALVES: Machine = Machine {
    emulator: Some("qemu-riscv64 -cpu rv64,Zfh=true"),
    ..RISCV64
};

const X86_64: Machine = Machine {
    flags: "-target x86_64-linux-gnu",
    emulator: None,
    libraries: [
        "/usr/lib/x86_64-linux-gnu/libc.a",
        "/usr/lib/gcc/x86_64-linux-gnu/12/libstdc++.a",
    ],
};

/// Contraction is off, as the two selectors would fuse different products.
const COMMON_FLAGS: &str =
    "-Wall -Wno-psabi -Wno-global-isel -ffp-contract=off -fno-math-errno -static -fuse-ld=lld";
const LIBRARIES: &str = "-lstdc++ -lm -latomic";

/// LLVM warns of every fallback, and remarks on those that come before the legalizer.
const REPORT_FALLBACKS: &str =
    "-mllvm -global-isel-abort=2 -Rpass-missed=gisel-irtranslator -fno-caret-diagnostics";

/// For x86, LLVM translates no variadic function, and no call that passes a structure in memory.
const MAX_UNTRANSLATED: usize = 4;

/// Builds and runs `source`. Returns what clang and the program printed.
fn build_and_run(machine: &Machine, source: &str, flags: &str) -> (String, String) {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("program").display().to_string();
    let target = machine.flags;
    let args =
        format!("{target} {COMMON_FLAGS} {flags} test/programs/{source} {LIBRARIES} -o {program}");
    let built = run("clang-22", &args, "");
    assert_eq!(built.code, Some(0), "clang-22 {args}\n{}", built.err);
    (built.err, machine.run(Path::new(&program)).ok())
}

impl Machine {
    fn run(&self, program: &Path) -> Ran {
        let program = program.to_str().unwrap();
        match self.emulator {
            Some(command) => {
                let (emulator, options) = command.split_once(' ').unwrap_or((command, ""));
                run(emulator, &format!("{options} {program}"), "")
            }
            None => run(program, "", ""),
        }
    }
}

/// The plugin's path, if it is built and all that the machine's programs need is installed.
fn plugin_for(machine: &Machine) -> Option<String> {
    let plugin = Path::new(GMIR).with_file_name("libgmir_llvm.so");
    let plugin = plugin.to_str().unwrap();
    let mut needs = vec![plugin, "clang-22", "llc-22", "ld.lld-22"];
    needs.extend(machine.emulator.and_then(|it| it.split(' ').next()));
    needs.extend(machine.libraries);
    has(&needs).then(|| plugin.to_owned())
}

fn check(machine: &Machine, source: &str) {
    let Some(plugin) = plugin_for(machine) else {
        return;
    };
    let (_, expected) = build_and_run(machine, source, "-O1 -fno-global-isel");
    assert!(
        expected.lines().count() > 1,
        "{source} prints too little to compare"
    );
    for level in ["-O0", "-O2"] {
        let flags = format!(
            "{level} -mllvm -verify-machineinstrs -fplugin={plugin} -fglobal-isel {REPORT_FALLBACKS}"
        );
        let (diagnostics, printed) = build_and_run(machine, source, &flags);
        assert_eq!(
            printed.lines().count(),
            expected.lines().count(),
            "at {level}"
        );
        for (line, expected) in printed.lines().zip(expected.lines()) {
            assert_eq!(line, expected, "at {level}");
        }
        let fallbacks = diagnostics.matches("used fallback path").count();
        let untranslated = diagnostics.matches("remark: unable to").count();
        let kept_whole = diagnostics
            .matches("what SelectionDAG does in vectors")
            .count();
        assert_eq!(
            fallbacks,
            untranslated + kept_whole,
            "at {level}:\n{diagnostics}"
        );
        assert!(
            untranslated <= MAX_UNTRANSLATED,
            "at {level}, too little reaches gmir:\n{diagnostics}"
        );
    }
}

/// A module of tests for one machine, with one for each program.
macro_rules! programs {
    ($module:ident, $machine:ident: $($name:ident . $extension:ident),*) => {
        mod $module {
            $(
                #[test]
                fn $name() {
                    let source = concat!(stringify!($name), ".", stringify!($extension));
                    super::check(&super::$machine, source);
                }
            )*
        }
    };
}

programs!(aarch64, AARCH64: control.c, exceptions.cpp, floats.c, integers.c, neon.c, threads.c, vectors.c);
programs!(aarch64_extended, AARCH64_EXTENDED: floats.c, threads.c);
programs!(aarch64_as_written, AARCH64_AS_WRITTEN: aarch64_forms.ll);
programs!(aarch64_guarded, AARCH64_GUARDED: guard.c);
programs!(aarch64_guarded_by_thread, AARCH64_GUARDED_BY_THREAD: guard.c);
programs!(riscv64_guarded, RISCV64_GUARDED: guard.c);
programs!(riscv64_guarded_pic, RISCV64_GUARDED_PIC: guard.c);
programs!(riscv64_guarded_by_thread, RISCV64_GUARDED_BY_THREAD: guard.c);
programs!(riscv64_with_halves, RISCV64_WITH_HALVES: halves.c);
programs!(riscv64, RISCV64: control.c, exceptions.cpp, floats.c, integers.c, threads.c, vectors.c);
programs!(x86_64, X86_64: control.c, exceptions.cpp, floats.c, integers.c, threads.c, vectors.c);
