#!/usr/bin/env python3
"""Measures `-gmir-validate` on LLVM IR files: its verdicts and its cost, or how many wrong compiles it catches.

Needs Debian's llvm-22, and `cargo build --release -p gmir-llvm`.
"""

import argparse
import os
import re
import resource
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

WRONG_RULES = [
    "(G_OR x, y) => (G_AND x, y)",
    "(G_LSHR x, 4) => (G_LSHR x, 3)",
    "(G_ICMP ult, x, y) => (G_ICMP ule, x, y)",
    "(G_ADD x, 1) => (G_ADD x, 2)",
]
VALIDATE = ["-gmir-validate", "-filetype=null"]
FUNCTION = re.compile(r"-- Begin function (\S+)\n(.*?)-- End function", re.DOTALL)
COUNT = re.compile(r"^gmir: \d+ proved.*", re.MULTILINE)
FINDING = re.compile(r"gmir: (?:the verdict on|pass \S+ changed the meaning of) function .*")
DIFFERENCE = re.compile(r"changed the meaning of function `(.*)`")


def run(command: list[str]) -> tuple[str, str, float]:
    """With the seconds of processor time. A difference makes llc fail, so the status is not read."""
    start = resource.getrusage(resource.RUSAGE_CHILDREN)
    ran = subprocess.run(command, text=True, capture_output=True, check=False)
    end = resource.getrusage(resource.RUSAGE_CHILDREN)
    return ran.stdout, ran.stderr, end.ru_utime + end.ru_stime - start.ru_utime - start.ru_stime


def survey(llc: list[str], files: list[Path]) -> None:
    verdicts: Counter[str] = Counter()
    times = []
    for path in files:
        plain = run([*llc, "-filetype=null", str(path)])[2]
        _, report, validating = run([*llc, *VALIDATE, str(path)])
        times.append((validating / plain, plain, validating, path.name))
        for finding in FINDING.findall(report):
            print(f"{path.name}: {finding}", flush=True)
        for count, verdict in re.findall(r"(\d+) (\w+)", "".join(COUNT.findall(report))):
            verdicts[verdict] += int(count)
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()))
    compiling = sum(row[1] for row in times)
    factor = sum(row[2] for row in times) / compiling
    worst, _, _, name = max(times)
    print(f"{factor:.1f} times the compile, which takes {compiling:.1f} s; at worst {worst:.1f} times, for {name}")


def assembly(llc: list[str], path: Path) -> dict[str, str]:
    return dict(FUNCTION.findall(run([*llc, str(path), "-o", "-"])[0]))


def plant(llc: list[str], files: list[Path], rules: list[str], scratch: Path) -> None:
    right = {path: assembly(llc, path) for path in files}
    folder = scratch / "added" / "generic" / "combine"
    shutil.copytree("legalize-rules", scratch / "added")
    planted = [*llc, f"-gmir-rules={scratch / 'added'}"]
    for rule in rules:
        (folder / "a-wrong.rules").write_text(f"format 1\npass prelegalizer-combiner\nrule wrong: {rule}\n")
        changed = caught = 0
        for path in files:
            broken = {name for name, body in assembly(planted, path).items() if body != right[path].get(name)}
            if not broken:
                continue
            only = f"-gmir-only=^({'|'.join(map(re.escape, broken))})$"
            missed = broken - set(DIFFERENCE.findall(run([*planted, only, *VALIDATE, str(path)])[1]))
            for name in sorted(missed):
                print(f"  {path.name}: `{name}` is not flagged")
            changed += len(broken)
            caught += len(broken) - len(missed)
        print(f"{rule}: flags {caught} of the {changed} functions whose assembly changes", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="LLVM IR or bitcode")
    parser.add_argument("--llc-flags", default="", help="such as --llc-flags='-mtriple=amdgcn-amd-amdhsa -mcpu=gfx942'")
    parser.add_argument("--plant", action="store_true", help="add one wrong rule at a time to the first combiner")
    parser.add_argument("--rule", action="append", help="a wrong rule, in place of the four built in")
    parser.add_argument("--plugin", type=Path, default=Path("target/release/libgmir_llvm.so"))
    options = parser.parse_args()
    llc = ["llc-22", "-O2", "-global-isel", f"-load={options.plugin.resolve()}", *options.llc_flags.split()]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TMPDIR"] = scratch  # Each difference saves its function there.
        if options.plant:
            plant(llc, options.files, options.rule or WRONG_RULES, Path(scratch))
        else:
            survey(llc, options.files)


if __name__ == "__main__":
    main()
