#!/usr/bin/env python3
"""Times gmir inside llc-22, on functions of awkward shapes and on the same at ten times the size.

Needs Debian's llvm-22, and `cargo build --release -p gmir-llvm`.
"""

import argparse
import re
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path

TARGETS = {
    "amdgpu": ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942"],
    "aarch64": ["-mtriple=aarch64-linux-gnu"],
    "riscv": ["-mtriple=riscv64-linux-gnu", "-mattr=+m,+d"],
    "x86": ["-mtriple=x86_64-linux-gnu"],
}
# A row's last figure before its wall time is its processor time.
TIMED_ROW = re.compile(r"(\d+\.\d+) \( *[\d.]+%\) +\d+\.\d+ \( *[\d.]+%\)  ([A-Za-z].*)")
DEBUG_INFORMATION = """
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !DISubroutineType(types: !{}), unit: !0,
    spFlags: DISPFlagDefinition | DISPFlagOptimized)
!4 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
"""


def function(*parts: str | Iterable[str], attachment: str = "") -> str:
    """On AMDGPU, `%x` differs between lanes, and `%u` does not."""
    lines = [line for part in parts for line in ([part] if isinstance(part, str) else part)]
    head = f"define void @f(ptr %p, i64 %x, i64 %u) {attachment} {{\nentry:\n%v0 = load i64, ptr %p"
    return "\n".join([head, *lines, "ret void\n}\n"])


def keep(value: str) -> str:
    return f"store volatile i64 {value}, ptr %p"


def step(number: int) -> str:
    opcode = ("add", "xor", "mul", "sub", "or")[number % 5]
    return f"%v{number + 1} = {opcode} i64 %v{number}, {number * 77 + 3 if number % 3 else '%x'}"


def long_block(size: int) -> str:
    return function(map(step, range(size)), keep(f"%v{size}"))


def many_live_values(size: int) -> str:
    loads = (f"%a{i} = getelementptr i64, ptr %p, i64 {i}\n%l{i} = load i64, ptr %a{i}" for i in range(size))
    products = (f"%m{i} = mul i64 %l{i}, %l{size - 1 - i}\n%v{i + 1} = xor i64 %v{i}, %m{i}" for i in range(size))
    return function(loads, products, keep(f"%v{size}"))


def many_users(size: int) -> str:
    users = (f"%w{i} = add i64 %n, {i}\n%m{i} = mul i64 %w{i}, %n\n{keep(f'%m{i}')}" for i in range(size))
    return function("%t = trunc i64 %v0 to i32\n%n = zext i32 %t to i64", users)


def branches(size: int, decider: str) -> str:
    def branch(i: int) -> str:
        return (
            f"%c{i} = icmp ult i64 {decider}, {i}\nbr i1 %c{i}, label %t{i}, label %j{i}\n"
            f"t{i}:\n%w{i} = mul i64 %v{i}, %u\n{keep(f'%w{i}')}\nbr label %j{i}\n"
            f"j{i}:\n%v{i + 1} = phi i64 [%w{i}, %t{i}], [%v{i}, {f'%j{i - 1}' if i else '%entry'}]"
        )

    return function(map(branch, range(size)), keep(f"%v{size}"))


def divergent_branches(size: int) -> str:
    return branches(size, "%x")


def uniform_branches(size: int) -> str:
    return branches(size, "%u")


def deep_loops(size: int) -> str:
    heads = (
        f"br label %h{i}\nh{i}:\n%i{i} = phi i64 [0, {f'%h{i - 1}' if i else '%entry'}], [%n{i}, %l{i}]"
        for i in range(size)
    )
    latches = (
        f"br label %l{i}\nl{i}:\n%n{i} = add i64 %i{i}, 1\n%c{i} = icmp ult i64 %n{i}, %x\n"
        f"br i1 %c{i}, label %h{i}, label %e{i}\ne{i}:\n{keep(f'%n{i}')}"
        for i in reversed(range(size))
    )
    return function(heads, latches)


def many_phis(size: int) -> str:
    """Each hands its value to the next, once in each trip round a loop."""
    phis = (f"%f{i} = phi i64 [{i}, %entry], [{f'%f{i - 1}' if i else '%n'}, %loop]" for i in range(size))
    last = f"%f{size - 1}"
    latch = f"%n = add i64 {last}, %u\n%c = icmp ult i64 %n, %x\nbr i1 %c, label %loop, label %end\nend:"
    return function("br label %loop\nloop:", phis, latch, (keep(f"%f{i}") for i in range(size)))


def wide_phi(size: int) -> str:
    cases = " ".join(f"i64 {i * 3}, label %c{i}" for i in range(size))
    blocks = (f"c{i}:\n%w{i} = mul i64 %v0, {i + 7}\nbr label %end" for i in range(size))
    inputs = "".join(f", [%w{i}, %c{i}]" for i in range(size))
    return function(
        f"switch i64 %u, label %end [{cases}]", blocks, f"end:\n%r = phi i64 [0, %entry]{inputs}", keep("%r")
    )


def debug_values(size: int) -> str:
    def described(i: int) -> str:
        place = f"!DILocation(line: {i + 1}, scope: !3)"
        return f"{step(i)}, !dbg {place}\n#dbg_value(i64 %v{i + 1}, !{i + 5}, !DIExpression(), {place})"

    variables = (f'!{i + 5} = !DILocalVariable(name: "v{i}", scope: !3, file: !1, type: !4)' for i in range(size))
    body = function(map(described, range(size)), keep(f"%v{size}"), attachment="!dbg !3")
    return body + DEBUG_INFORMATION + "\n".join(variables)


# Each with its smaller size. LLVM's own passes are too slow for more loops or branches.
SHAPES: dict[Callable[[int], str], int] = {
    long_block: 2000,
    many_live_values: 500,
    many_users: 500,
    divergent_branches: 100,
    uniform_branches: 200,
    deep_loops: 15,
    many_phis: 300,
    wide_phi: 200,
    debug_values: 1000,
}


def milliseconds(llc: list[str], ir: str) -> tuple[float, float]:
    """In gmir, and in LLVM's translator."""
    report = subprocess.run(llc, input=ir, text=True, capture_output=True, check=True).stderr
    rows = [(1000 * float(time), name) for time, name in TIMED_ROW.findall(report)]
    own = sum(time for time, name in rows if name.startswith("gmir"))
    return own, sum(time for time, name in rows if name.startswith("IRTranslator"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", default=",".join(TARGETS))
    parser.add_argument("--shapes", default="", help="a regular expression")
    parser.add_argument("--plugin", type=Path, default=Path("target/release/libgmir_llvm.so"))
    options = parser.parse_args()
    for target in options.targets.split(","):
        llc = ["llc-22", "-O2", *TARGETS[target], "-global-isel", f"-load={options.plugin.resolve()}"]
        # Only there does that make an argument uniform, and other targets do not take it.
        mark = "i64 inreg %u" if target == "amdgpu" else "i64 %u"
        llc += ["-global-isel-abort=1", "-stop-before=instruction-select", "-time-passes", "-filetype=null"]
        for shape, size in SHAPES.items():
            if not re.search(options.shapes, shape.__name__):
                continue
            texts = [shape(count).replace("i64 %u)", f"{mark})") for count in (size, 10 * size)]
            small = min(milliseconds(llc, texts[0])[0] for _ in range(2))
            large, translator = milliseconds(llc, texts[1])
            print(
                f"{target:8}{shape.__name__:20}{large:8.1f} ms, {large / small:5.1f} times as long, "
                f"{large / translator:5.1f} times the translator's",
                flush=True,
            )


if __name__ == "__main__":
    main()
