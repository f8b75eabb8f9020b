#!/usr/bin/env python3
"""Compares the AMDGPU assembly that llc-22 makes through gmir's plugin with SelectionDAG's.

Needs Debian's llvm-22 and libclc-22, and `cargo build --release -p gmir-llvm`. The input is every 32nd function of
libclc, and any LLVM IR files that are given.
"""

import argparse
import re
import subprocess
from collections import Counter
from pathlib import Path

LIBCLC = "/usr/lib/clc/bonaire-amdgcn-mesa-mesa3d.bc"
SHARDS = 32
GLOBAL_ISEL = ["-global-isel", "-global-isel-abort=2"]
TIMED_ROW = re.compile(r"(\d+\.\d+) \( *[\d.]+%\)  ([A-Za-z].*)")
# The passes between the translator and the selector, and the analyses that only they need.
MIDDLE_PASS = re.compile(
    r"gmir|\w*Legalizer|\w*RegBank|Localizer|AMDGPU GlobalISel|Analysis containing CSE|Machine Uniformity"
)
# Waits and hints are left out: they depend on the schedule, and do no work.
INSTRUCTION = re.compile(r"^\s+(?!s_(nop|wait|delay|clause))(v|s|ds|t?buffer|global|flat|scratch|image)_", re.MULTILINE)
PINNED_TARGET = re.compile(r' ?"target-(cpu|features)"="[^"]*"|^target (triple|datalayout).*$', re.MULTILINE)
STATED = {"bytes": "codeLenInByte", "VGPRs": "NumVgprs", "occupancy": "Occupancy"}


def libclc() -> str:
    symbols = subprocess.check_output(["llvm-nm-22", "--defined-only", "--extern-only", LIBCLC], text=True)
    names = sorted(line.split()[-1] for line in symbols.splitlines() if re.search(" [TW] ", line))
    chosen = [f"-func={name}" for name in names[::SHARDS]]
    return subprocess.check_output(["llvm-extract-22", "-S", *chosen, LIBCLC, "-o", "-"], text=True)


def measure(ir: str, flags: list[str]) -> Counter[str]:
    command = ["llc-22", "-O2", *flags, "-o", "-"]
    ran = subprocess.run(command, input=PINNED_TARGET.sub("", ir), text=True, capture_output=True, check=True)
    figures = Counter(
        instructions=len(INSTRUCTION.findall(ran.stdout)),
        spills=ran.stdout.count("Folded Spill"),
        fallbacks=ran.stderr.count("fallback path"),
    )
    for figure, key in STATED.items():
        figures[figure] = sum(map(int, re.findall(rf"^; {key} ?[:=] (\d+)$", ran.stdout, re.MULTILINE)))
    return figures


def compare(name: str, modules: list[str], target: list[str], plugin: Path) -> None:
    through_gmir = [f"-load={plugin.resolve()}", *GLOBAL_ISEL]
    ours: Counter[str] = Counter()
    theirs: Counter[str] = Counter()
    for ir in modules:
        ours.update(measure(ir, [*target, *through_gmir]))
        theirs.update(measure(ir, target))
    shares = [f"{key} {ours[key] / theirs[key]:.3f}" for key in ("instructions", *STATED) if theirs[key]]
    counts = [f"spills {ours['spills']} to {theirs['spills']}", f"fallbacks {ours['fallbacks']}"]
    print(f"{name}: {', '.join(shares + counts)}", flush=True)


def seconds(ir: str, flags: list[str]) -> tuple[float, float]:
    """The best of five runs: between the translator and the selector, and in all passes."""
    command = ["llc-22", "-O2", *GLOBAL_ISEL, *flags, "-time-passes", "-filetype=null"]
    runs = []
    for _ in range(5):
        ran = subprocess.run(command, input=PINNED_TARGET.sub("", ir), text=True, capture_output=True, check=True)
        rows = [(float(time), name) for time, name in TIMED_ROW.findall(ran.stderr)]
        own = sum(time for time, name in rows if MIDDLE_PASS.match(name))
        runs.append((own, next(time for time, name in rows if name == "Total")))
    return min(own for own, _ in runs), min(total for _, total in runs)


def race(name: str, ir: str, target: list[str], plugin: Path) -> None:
    their_middle, their_total = seconds(ir, target)
    our_middle, our_total = seconds(ir, [*target, f"-load={plugin.resolve()}"])
    print(f"{name}: from the translator to the selector, LLVM takes {their_middle / their_total:.1%} of llc's passes")
    print(
        f"  gmir takes {our_middle / their_middle:.2f} of that time, and llc {our_total / their_total:.2f} of its own"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="LLVM IR for HSA, measured as one set")
    parser.add_argument("--cpus", default="gfx900,gfx1100")
    parser.add_argument("--time", action="store_true", help="compare compile times with GlobalISel's, on libclc")
    parser.add_argument("--plugin", type=Path, default=Path("target/release/libgmir_llvm.so"))
    options = parser.parse_args()
    library = libclc()
    for cpu in options.cpus.split(","):
        # Mesa does not run on the accelerators.
        system = "amd-amdhsa" if re.fullmatch("gfx9(08|0a|4.|5.)", cpu) else "mesa-mesa3d"
        target = [f"-mtriple=amdgcn-{system}", f"-mcpu={cpu}"]
        if options.time:
            race(f"libclc, {cpu}", library, target, options.plugin)
            continue
        compare(f"libclc, {cpu}", [library], target, options.plugin)
        if options.files:
            modules = [path.read_text() for path in options.files]
            compare(f"files, {cpu}", modules, ["-mtriple=amdgcn-amd-amdhsa", f"-mcpu={cpu}"], options.plugin)


if __name__ == "__main__":
    main()
