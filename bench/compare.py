#!/usr/bin/env python3
"""Times gmir-llc beside llc-22, and beside copying the same bytes.

Needs Debian's llvm-22 and libclc-22, GNU time, and `cargo build --release`.
"""

import argparse
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

TARGET = ["-mtriple=amdgcn-mesa-mesa3d", "-mcpu=gfx900"]
LIBCLC = "/usr/lib/clc/gfx900-amdgcn-mesa-mesa3d.bc"
SHARDS = 32


@dataclass
class Cost:
    seconds: float
    pass_seconds: float
    megabytes: float


def function(name: str, lines: list[str]) -> str:
    body = "".join(f"{'  ' if line.startswith('bb.') else '    '}{line}\n" for line in lines)
    return f"---\nname: {name}\nbody: |\n  bb.0:\n{body}...\n"


def load(name: str, bits: int, align: int) -> str:
    result = "_".join(f"vgpr{word}" for word in range(bits // 32))
    access = f"%1:_(s{bits}) = G_LOAD %0 :: (load (s{bits}), align {align})"
    return function(name, ["%0:_(p0) = COPY $vgpr0_vgpr1", access, f"${result} = COPY %1"])


def loads(count: int) -> str:
    return "".join(load(f"f{index}", 32 * (1 + index % 4), 1 << index % 5) for index in range(count))


def chain(count: int, step: Callable[[int], list[str]]) -> str:
    """`step(n)` makes `%v{n + 1}` from `%v{n}`."""
    steps = [line for index in range(count) for line in step(index)]
    return function("f", ["%v0:_(s64) = COPY $vgpr0_vgpr1", *steps, f"$vgpr0_vgpr1 = COPY %v{count}"])


def addition(index: int) -> list[str]:
    return [f"%v{index + 1}:_(s64) = G_ADD %v{index}, %v0"]


def block(index: int) -> list[str]:
    return [f"bb.{index + 1}:", *addition(index)]


def artifacts(index: int) -> list[str]:
    return [
        f"%a{index}:_(s32), %b{index}:_(s32) = G_UNMERGE_VALUES %v{index}",
        f"%v{index + 1}:_(s64) = G_MERGE_VALUES %b{index}, %a{index}",
    ]


def divergent_branch(index: int) -> list[str]:
    """The branch falls through, and its lanes meet again in the block after next."""
    return [
        f"%c{index}:_(s1) = G_ICMP intpred(ult), %v{index}, %v0",
        f"%t{index}:_(s1), %m{index}:_(s64) = G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.if), %c{index}",
        f"G_BRCOND %t{index}, %bb.{2 * index + 2}",
        f"bb.{2 * index + 1}:",
        f"bb.{2 * index + 2}:",
        f"G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.end.cf), %m{index}",
        *addition(index),
    ]


def wide_phi(count: int) -> str:
    lines = ["%v:_(s96) = COPY $vgpr0_vgpr1_vgpr2", "%s:_(s32) = COPY $sgpr0", "%c:_(s1) = G_TRUNC %s"]
    for index in range(1, count + 1):
        lines += [f"bb.{index}:", f"G_BRCOND %c, %bb.{count + 1}"]
    inputs = ", ".join(f"%v, %bb.{index}" for index in range(1, count + 1))
    return function("f", [*lines, f"bb.{count + 1}:", f"%p:_(s96) = G_PHI {inputs}", "$vgpr0_vgpr1_vgpr2 = COPY %p"])


def many_globals(count: int) -> str:
    variables = "".join(f"  @g{index} = addrspace(3) global i32 poison\n" for index in range(count))
    module = f"--- |\n{variables}  define amdgpu_kernel void @f() {{ ret void }}\n...\n"
    uses = ([f"%p{index}:_(p3) = G_GLOBAL_VALUE @g{index}", f"$vgpr0 = COPY %p{index}"] for index in range(count))
    return module + function("f", [line for use in uses for line in use])


def libclc(shard: int) -> str:
    """Every 32nd function of Mesa's OpenCL library, less those on which llc-22 stops."""
    symbols = subprocess.check_output(["llvm-nm-22", "--defined-only", "--extern-only", LIBCLC], text=True)
    names = sorted(line.split()[-1] for line in symbols.splitlines() if " T " in line)[shard::SHARDS]
    ir = subprocess.check_output(["llvm-extract-22", *(f"-func={name}" for name in names), LIBCLC, "-o", "-"])
    translate = ["llc-22", *TARGET, "-global-isel", "-global-isel-abort=0", "-stop-before=legalizer", "-o", "-"]
    documents = re.split(r"(?m)^(?=---$)", subprocess.check_output(translate, input=ir).decode())
    read = ["llc-22", *TARGET, "-x", "mir", "-run-pass=legalizer", "-global-isel-abort=0", "-o", "/dev/null"]
    while True:
        result = subprocess.run(read, input="".join(documents), capture_output=True, text=True, check=False)
        if result.returncode == 0:
            return "".join(documents)
        culprit = re.search(r"(?m)(?:^- function: +|on function '@)(\w+)", result.stderr)
        if not culprit:
            raise SystemExit(result.stderr)
        # llc crashes on a function that has no MIR, but skips one that is marked as failed.
        stub = f"---\nname: {culprit[1]}\nfailedISel: true\nbody: |\n  bb.0:\n...\n"
        index = next(at for at in range(1, len(documents)) if f"  {culprit[1]}\n" in documents[at])
        documents[index] = stub


def measure(command: list[str], output: Path, runs: int) -> Cost:
    """The best of `runs`. The pass's own time and the peak memory come from further runs, which report them."""
    best = Cost(float("inf"), float("inf"), float("inf"))
    flags = [] if command[0] == "cp" else ["-time-passes"]
    for _ in range(runs):
        output.unlink(missing_ok=True)
        start = time.perf_counter()
        subprocess.run(command, check=True)
        best.seconds = min(best.seconds, time.perf_counter() - start)
        report = subprocess.run(["time", "-f", "%M", *command, *flags], capture_output=True, text=True, check=True)
        if row := re.search(r"(\d+\.\d+)\s*(?:\(\s*[\d.]+%\))?\s+Legalizer$", report.stderr, re.MULTILINE):
            best.pass_seconds = min(best.pass_seconds, max(float(row[1]), 1e-6))
        best.megabytes = min(best.megabytes, int(report.stderr.split()[-1]) / 1024)
    return best


def legalize(driver: list[str], source: Path, runs: int) -> Cost:
    output = source.with_suffix(".out")
    flags = [*TARGET, "-run-pass=legalizer", "-global-isel-abort=0", str(source), "-o", str(output)]
    return measure([*driver, *flags], output, runs)


def race(driver: str, source: Path, runs: int) -> dict[str, Cost]:
    copy = source.with_suffix(".copy")
    return {
        "llc-22": legalize(["llc-22"], source, runs),
        "gmir, one thread": legalize([driver, "-j1"], source, runs),
        "gmir, all threads": legalize([driver], source, runs),
        "cp of the output": measure(["cp", str(source.with_suffix(".out")), str(copy)], copy, runs),
    }


def chart(races: dict[str, dict[str, Cost]]) -> str:
    """Bars of wall time, each input to its own scale."""
    marks, y = [], 4
    for name, costs in races.items():
        marks.append(f'<text x="8" y="{y + 16}" font-weight="bold">{name}</text>')
        y += 24
        for label, cost in costs.items():
            width = 440 * cost.seconds / costs["llc-22"].seconds
            colour = "#1f6fd0" if label.startswith("gmir") else "#9a9a9a"
            marks.append(f'<text x="16" y="{y + 12}">{label}</text>')
            marks.append(f'<rect x="140" y="{y}" width="{width:.1f}" height="15" fill="{colour}"/>')
            marks.append(f'<text x="{146 + width:.0f}" y="{y + 12}">{1000 * cost.seconds:.0f} ms</text>')
            y += 20
    frame = f'width="660" height="{y + 8}" font-family="sans-serif" font-size="13"'
    background = '<rect width="100%" height="100%" fill="white"/>'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', background, *marks, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", default="target/release/gmir-llc")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--shard", type=int, default=0, choices=range(SHARDS), metavar="0..31")
    parser.add_argument("--chart", type=Path, help="write an SVG here")
    options = parser.parse_args()
    inputs = {
        f"libclc, shard {options.shard}": libclc(options.shard),
        "1,500 flat loads": loads(1500),
        "One load": load("f", 32, 1),
    }
    growing: dict[str, Callable[[int], str]] = {
        "Functions": loads,
        "Instructions in a function": lambda count: chain(count, addition),
        "Blocks": lambda count: chain(count, block),
        "Divergent branches": lambda count: chain(count, divergent_branch),
        "Inputs of one PHI": wide_phi,
        "Globals": many_globals,
        "A chain of artifacts": lambda count: chain(count, artifacts),
    }
    with tempfile.TemporaryDirectory() as scratch:
        source, races = Path(scratch) / "input.mir", {}
        print("| Input | One thread | All threads | The pass alone | Memory |\n|---|---|---|---|---|")
        for name, text in inputs.items():
            source.write_text(text)
            races[name] = race(options.driver, source, options.runs)
            peer, one, every, _ = races[name].values()
            times = [peer.seconds / one.seconds, peer.seconds / every.seconds, peer.pass_seconds / one.pass_seconds]
            cells = [name, *(f"{ratio:.1f}×" for ratio in times), f"{every.megabytes / peer.megabytes:.2f}"]
            print(f"| {' | '.join(cells)} |", flush=True)
        print("\n| From 20,000 to 200,000 | Time | Memory |\n|---|---|---|")
        for name, make in growing.items():
            costs = []
            for count in (20_000, 200_000):
                source.write_text(make(count))
                costs.append(legalize([options.driver, "-j1"], source, 2))
            small, large = costs
            print(f"| {name} | {large.seconds / small.seconds:.1f}× | {large.megabytes / small.megabytes:.1f}× |")
    if options.chart:
        options.chart.write_text(chart(races))


if __name__ == "__main__":
    main()
