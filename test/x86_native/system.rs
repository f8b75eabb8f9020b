//! Atomics, threads, jump tables, the frame and every float format: one program, which must print the same through
//! gmir as through llc-22's default selector. No function may fall back.

use super::support::{LLC, folder, has, run, run_in};
use super::{ALL_PASSES, can_run_v3};

/// Stack slots are left unmerged, since llc crashes on lifetime markers that it has read from MIR.
const CLANG_FLAGS: &str = "-x c -w -fno-math-errno -fno-omit-frame-pointer -Xclang -disable-lifetime-markers -S -emit-llvm -o - -";

struct Build {
    clang: &'static str,
    /// For llc and gmir alike.
    llc: &'static str,
    relocation: &'static str,
    passes: &'static str,
    link: &'static str,
}

impl Build {
    fn check(&self) {
        if !has(&["clang-22", "llc-22", "cc"]) {
            return;
        }
        let flags = format!("-mtriple=x86_64-linux-gnu {}", self.llc);
        let llc_flags = format!("{flags} -relocation-model={}", self.relocation);
        let clang_flags = format!("{} {CLANG_FLAGS}", self.clang);
        let from_c = run("clang-22", &clang_flags, include_str!("system.c")).ok();
        let modules = [from_c.as_str(), include_str!("system.ll")];
        let ours = self.output(modules.map(|ir| {
            let global_isel =
                format!("{llc_flags} -global-isel -global-isel-abort=1 -verify-machineinstrs -o -");
            let mir = run(
                "llc-22",
                &format!("{global_isel} -stop-before=legalizer"),
                ir,
            )
            .ok();
            let legal = run(
                LLC,
                &format!("{flags} -run-pass={} -verify-machineinstrs", self.passes),
                mir,
            )
            .ok();
            run(
                "llc-22",
                &format!("{global_isel} -x mir -start-after=legalizer"),
                legal,
            )
            .ok()
        }));
        let theirs =
            self.output(modules.map(|ir| run("llc-22", &format!("{llc_flags} -o -"), ir).ok()));
        for (number, (ours, theirs)) in ours.lines().zip(theirs.lines()).enumerate() {
            assert_eq!(ours, theirs, "line {}", number + 1);
        }
        assert_eq!(ours.lines().count(), theirs.lines().count());
        // 1/3 rounded up less 1/3 rounded down; then the invalid flag, that of a division by zero, and none.
        assert!(ours.contains("\n0x1p-54\n"), "{ours}");
        assert!(ours.ends_with("flags: 1\nflags: 4\nflags: 0\n"), "{ours}");
    }

    fn output(&self, [first, second]: [String; 2]) -> String {
        let main = include_str!("system-main.c");
        let folder = folder(&[("first.s", &first), ("second.s", &second), ("main.c", main)]);
        let link = format!(
            "{} main.c first.s second.s -lm -pthread -o program",
            self.link
        );
        run_in(folder.path(), "cc", &link, "").ok();
        run(folder.path().join("program").to_str().unwrap(), "", "").ok()
    }
}

#[test]
fn an_unoptimized_executable_runs() {
    let build = Build {
        clang: "-O0 -fno-pic",
        llc: "-O0 -code-model=small",
        relocation: "static",
        passes: "legalizer",
        link: "-no-pie",
    };
    build.check();
}

#[test]
fn hardened_position_independent_code_runs() {
    let build = Build {
        clang: "-O2 -fPIC -mcx16 -fstack-protector-all -fcf-protection",
        llc: "-O2",
        relocation: "pic",
        passes: ALL_PASSES,
        link: "-pie",
    };
    build.check();
}

#[test]
fn code_for_avx2_runs() {
    let build = Build {
        clang: "-O2 -fno-pic -march=x86-64-v3",
        llc: "-O2 -mcpu=x86-64-v3 -code-model=small",
        relocation: "static",
        passes: ALL_PASSES,
        link: "-no-pie",
    };
    if can_run_v3() {
        build.check();
    }
}
