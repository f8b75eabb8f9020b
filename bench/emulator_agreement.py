#!/usr/bin/env python3
"""Compares what the validator takes AMDGPU's instructions to mean with what tinygrad's emulator of RDNA3 computes.

Needs Debian's llvm-22 and clang-22, and a checkout of github.com/tinygrad/tinygrad, named in TINYGRAD. Each instruction
runs on waves of edge and random operands. The exit status is 1 if the two disagree on a defined result.
"""

import argparse
import contextlib
import ctypes
import importlib
import os
import random
import re
import struct
import subprocess
import sys
from dataclasses import dataclass
from types import ModuleType
from typing import TypedDict, Unpack

LANES = 32
CPU = "gfx1100"
# Two registers for the pointer to the arguments.
RESOURCES = 2 << 1
INTEGERS = [
    0,
    1,
    2,
    15,
    16,
    31,
    32,
    33,
    0xFF,
    0x7FFF,
    0x8000,
    0xFFFF,
    0x7FFFFF,
    0x800000,
    0x7FFFFFFF,
    0x80000000,
    0xFFFFFFFF,
]
SINGLES = [
    0,
    0x80000000,
    0x3F800000,
    0xBF800000,
    0x3F000000,
    0x40400000,
    0x7F7FFFFF,
    0x00800000,
    0x7F800000,
    0xFF800000,
    0x7FC00000,
]


@dataclass
class Row:
    """`mir` defines `%r` from `%a`, `%b` and `%c`. `assembly` defines v4 from v1, v2 and v3."""

    mir: str
    assembly: str
    takes_floats: bool = False
    gives_float: bool = False
    ulps: int = 0


class Kinds(TypedDict, total=False):
    """The optional fields of a `Row`."""

    takes_floats: bool
    gives_float: bool
    ulps: int


def operands(count: int) -> tuple[str, str]:
    return ", ".join(["%a", "%b", "%c"][:count]), ", ".join(["v1", "v2", "v3"][:count])


def intrinsic(name: str, mnemonic: str, count: int, more: str = "", suffix: str = "", **kinds: Unpack[Kinds]) -> Row:
    values, registers = operands(count)
    return Row(
        f"%r:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.{name}), {values}{more}",
        f"{mnemonic} v4, {registers} {suffix}",
        **kinds,
    )


def opcode(name: str, mnemonic: str, count: int, **kinds: Unpack[Kinds]) -> Row:
    values, registers = operands(count)
    return Row(f"%r:_(s32) = {name} {values}", f"{mnemonic} v4, {registers}", **kinds)


def rows() -> list[Row]:
    floats: Kinds = {"takes_floats": True, "gives_float": True}
    triples = (
        "XOR3_B32 MIN3_I32 MAX3_I32 MIN3_U32 MAX3_U32 ADD3_U32 OR3_B32 AND_OR_B32 LSHL_OR_B32 LSHL_ADD_U32 ADD_LSHL_U32"
    )
    triples += " XAD_U32 MED3_U32 BFI_B32"
    found = [opcode(f"V_{name}_e64", f"v_{name.lower()}", 3) for name in triples.split()]
    found += [opcode(f"V_{name}_e64", f"v_{name.lower()}", 2) for name in ["LSHLREV_B32", "LSHRREV_B32", "ASHRREV_I32"]]
    for name, count in [("ADD", 2), ("SUB", 2), ("MUL", 2), ("MAX", 2), ("FMA", 3), ("MIN3", 3), ("MAX3", 3)]:
        sources = ["1, %a", "2, %b", "3, %c"][:count]
        registers = ", ".join(["-v1", "|v2|", "-|v3|"][:count])
        for clamp, word in enumerate(["", "clamp"]):
            mir = f"%r:_(s32) = V_{name}_F32_e64 {', '.join(sources)}, {clamp}, 0"
            found.append(Row(mir, f"v_{name.lower()}_f32_e64 v4, {registers} {word}", **floats))
    for name in ["ADD_U16", "MUL_LO_U16", "MIN_I16", "MAX_I16", "MIN_U16", "MAX_U16"]:
        mir = f"%r:_(s32) = V_PK_{name} 4, %a, 8, %b, 0, 0, 0, 0, 0"
        found.append(Row(mir, f"v_pk_{name.lower()} v4, v1, v2 op_sel:[1,0] op_sel_hi:[0,1]"))
    for selector in [0x07020500, 0x0C0D0B08, 0x090A0103]:
        mir = f"%k:_(s32) = G_CONSTANT i32 {selector}; %r:_(s32) = V_PERM_B32_e64 %a, %b, %k"
        found.append(Row(mir, f"v_perm_b32 v4, v1, v2, {selector}"))
    found += [opcode("G_AMDGPU_FFBH_U32", "v_clz_i32_u32", 1), opcode("G_AMDGPU_FFBL_B32", "v_ctz_i32_b32", 1)]
    found += [opcode("G_AMDGPU_SMED3", "v_med3_i32", 3), opcode("G_AMDGPU_FMED3", "v_med3_f32", 3, **floats)]
    integers = "sffbh=v_cls_i32=1 mul.u24=v_mul_u32_u24=2 mul.i24=v_mul_i32_i24=2 mulhi.u24=v_mul_hi_u32_u24=2"
    integers += " mulhi.i24=v_mul_hi_i32_i24=2 ubfe=v_bfe_u32=3 sbfe=v_bfe_i32=3 alignbyte=v_alignbyte_b32=3"
    integers += " mbcnt.lo=v_mbcnt_lo_u32_b32=2 mbcnt.hi=v_mbcnt_hi_u32_b32=2"
    for name, mnemonic, digit in (entry.split("=") for entry in integers.split()):
        found.append(intrinsic(name, mnemonic, int(digit)))
    found += [intrinsic("udot4", "v_dot4_u32_u8", 3, ", 0"), intrinsic("udot8", "v_dot8_u32_u4", 3, ", 0")]
    found += [
        intrinsic(name, f"v_{name.removesuffix('2')}_f32", 1, ulps=1, takes_floats=True, gives_float=True)
        for name in ["rcp", "rsq", "sqrt", "exp2", "log"]
    ]
    found += [
        intrinsic("fract", "v_fract_f32", 1, **floats),
        intrinsic("fmul.legacy", "v_mul_dx9_zero_f32", 2, **floats),
    ]
    found += [
        intrinsic("frexp.mant", "v_frexp_mant_f32", 1, **floats),
        intrinsic("frexp.exp", "v_frexp_exp_i32_f32", 1, takes_floats=True),
    ]
    for control, text in [
        (0x1B, "quad_perm:[3,2,1,0]"),
        (0x103, "row_shl:3"),
        (0x115, "row_shr:5"),
        (0x127, "row_ror:7"),
        (0x140, "row_mirror"),
        (0x141, "row_half_mirror"),
    ]:
        mir = f"%r:_(s32) = G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.update.dpp), %a, %b, {control}, 15, 7, 0"
        found.append(Row(mir, f"v_mov_b32 v4, v1\nv_mov_b32_dpp v4, v2 {text} row_mask:0xf bank_mask:0x7"))
    return found


def draw(row: Row, numbers: random.Random) -> int:
    if numbers.random() < 0.4:
        return numbers.choice(SINGLES if row.takes_floats else INTEGERS)
    if row.takes_floats:
        return int.from_bytes(struct.pack("<f", numbers.uniform(-1, 1) * 2 ** numbers.randint(-6, 6)), "little")
    return numbers.getrandbits(32)


def by_validator(gmir: str, row: Row, columns: list[list[int]]) -> list[int | None]:
    """`None` for a result that is not wholly defined."""
    copies = [f"%{name}:_(s32) = COPY $vgpr{number}" for number, name in enumerate("abc", 1)]
    body = "\n    ".join([*copies, *row.mir.split("; "), "$vgpr4 = COPY %r"])
    settings = [f"--set=vgpr{number}={','.join(map(str, column))}" for number, column in enumerate(columns, 1)]
    command = [gmir, "run", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={CPU}", "-", *settings]
    printed = subprocess.check_output(command, input=f"name: f\nbody: |\n  bb.0:\n    {body}\n", text=True)
    if "(" in printed:  # It shows as an effect, with its operands.
        sys.exit(f"the validator does not know `{row.mir}`")
    words = re.findall(r"\$vgpr4 = (.*)", printed)[0].split(", ")
    return [None if re.search("[up]", word) else int(word, 16) for word in words]


def assemble(row: Row) -> bytes:
    loads = "\n".join(
        f"global_load_b32 v{number}, v0, s[2:3] offset:{4 * LANES * (number - 1)}" for number in (1, 2, 3)
    )
    source = f"""s_load_b64 s[2:3], s[0:1], 0\nv_lshlrev_b32 v0, 2, v0\ns_waitcnt lgkmcnt(0)\n{loads}\ns_waitcnt vmcnt(0)
        {row.assembly}\nglobal_store_b32 v0, v4, s[2:3]\ns_endpgm"""
    listing = subprocess.check_output(
        ["llvm-mc-22", "-triple=amdgcn", f"-mcpu={CPU}", "-show-encoding"], input=source, text=True
    )
    return bytes(
        int(byte, 16) for encoding in re.findall(r"encoding: \[(.*)\]", listing) for byte in encoding.split(",")
    )


def by_emulator(emulator: ModuleType, code: "ctypes.Array[ctypes.c_char]", columns: list[list[int]]) -> list[int]:
    words = (ctypes.c_uint32 * (3 * LANES))(*(word for column in columns for word in column))
    arguments = (ctypes.c_uint64 * 1)(ctypes.addressof(words))
    emulator.run_asm(
        ctypes.addressof(code), len(code), 1, 1, 1, LANES, 1, 1, ctypes.addressof(arguments), RESOURCES | 1 << 15
    )
    return list(words[:LANES])


def is_left_out(row: Row, ours: int, theirs: int, given: tuple[int, ...]) -> bool:
    """Where the emulator is known to go its own way."""
    mnemonic, magnitudes = row.assembly.split()[0], [bits & 0x7FFFFFFF for bits in (ours, theirs, given[0])]
    if mnemonic.endswith("24"):  # It reads all 32 bits of each factor.
        return max(given[:2]) >= 1 << 23
    if mnemonic.startswith("v_frexp"):  # It takes zero for a denormal.
        return magnitudes[2] == 0
    if row.ulps:  # It keeps the denormals that these always flush.
        return magnitudes[0] == 0 and magnitudes[1] < 1 << 23
    # It does not put -0 below +0.
    return magnitudes[:2] == [0, 0] and bool(re.search("clamp|min3|max|med3", row.assembly))


def agree(row: Row, ours: int, theirs: int) -> bool:
    are_nans = all(bits & 0x7FFFFFFF > 0x7F800000 for bits in (ours, theirs))
    return abs(ours - theirs) <= row.ulps or row.gives_float and are_nans


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gmir", default="target/release/gmir")
    parser.add_argument("--waves", type=int, default=8, help="how many to run of each instruction")
    parser.add_argument("--only", default="", help="a regular expression for the assembly")
    options = parser.parse_args()
    sys.path.insert(0, os.environ["TINYGRAD"])
    os.environ.update(DEV="CPU", CC="clang-22")  # Without DEV, tinygrad looks for real devices.
    emulator = importlib.import_module("test.mockgpu.amd.emu")
    # It would flush denormals, which a function keeps by default.
    vars(emulator)["_MXCSRContext"] = contextlib.nullcontext
    chosen = [row for row in rows() if re.search(options.only, row.assembly)]
    # The emulator remembers instructions by their addresses, so none is freed.
    kernels = [ctypes.create_string_buffer(assemble(row) + bytes(16)) for row in chosen]
    disagreeing = 0
    for row, code in zip(chosen, kernels):
        numbers, misses = random.Random(row.assembly), []
        for _ in range(options.waves):
            columns = [[draw(row, numbers) for _ in range(LANES)] for _ in range(3)]
            results = zip(
                by_validator(options.gmir, row, columns),
                by_emulator(emulator, code, columns),
                zip(*columns),
                strict=True,
            )
            for ours, theirs, given in results:
                if ours is not None and not is_left_out(row, ours, theirs, given) and not agree(row, ours, theirs):
                    misses.append((ours, theirs, *given))
        if misses:
            disagreeing += 1
            print(f"{row.assembly.splitlines()[-1].strip()}: {len(misses)} lanes disagree")
            for miss in misses[:3]:
                print("  gmir {:08x}, emulator {:08x}, given {:08x} {:08x} {:08x}".format(*miss))
    print(f"{len(chosen) - disagreeing} of {len(chosen)} instructions agree")
    sys.exit(disagreeing > 0)


if __name__ == "__main__":
    main()
