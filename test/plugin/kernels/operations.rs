//! The values that a kernel computes, in the notation of `Writer::compute`. `T` is the result's type.
//! None is poison, so that any may decide a branch.

use super::writer::{Source, Writer};

const ANY: &[&str] = &[
    "select i1 {i1}, T {T}, T {T}",
    "icmp ult i32 {i32}, {i32}; select i1 %_, T {T}, T zeroinitializer",
    "freeze T {T}",
    "bitcast T zeroinitializer to T",
];

const FLAGS: &[&str] = &[
    "and i1 {i1}, {i1}",
    "xor i1 {i1}, {i1}",
    "xor i1 {i1}, true",
    "select i1 {i1}, i1 true, i1 {i1}",
    "bitcast i1 true to i1",
    "trunc i32 {i32} to i1",
    "trunc i16 {i16} to i1",
    "icmp sgt i8 {i8}, {i8}",
    "icmp slt i16 {i16}, {i16}",
    "icmp ult i32 {i32}, {i32}",
    "icmp sle i64 {i64}, {i64}",
    "and i64 {i64}, 4294967297; icmp ne i64 %_, 0",
    "fcmp ugt half {half}, {half}",
    "fcmp olt float {float}, {float}",
    "fcmp oge double {double}, {double}",
    "call i64 @llvm.amdgcn.ballot.i64(i1 {i1}); icmp ne i64 %_, 0",
    "call i1 @test(i32 {i32}, i64 {i64})",
];

/// For vectors too.
const ARITHMETIC: &[&str] = &[
    "add T {T}, {T}",
    "sub T {T}, {T}",
    "mul T {T}, {T}",
    "and T {T}, {T}; xor T %_, {T}",
    "call T @llvm.smin(T {T}, T {T})",
    "call T @llvm.umax(T {T}, T {T})",
    "call T @llvm.abs(T {T}, i1 false)",
    "call T @llvm.uadd.sat(T {T}, T {T})",
];

const INTEGERS: &[&str] = &[
    "zext i1 {i1} to T; add T %_, {T}",
    "sext i1 {i1} to T",
    "and T {T}, 7; shl T {T}, %_",
    "and T {T}, 7; ashr T {T}, %_",
    "lshr T {T}, 3; and T %_, 15",
    "call T @llvm.fshl(T {T}, T {T}, T {T})",
    "call T @llvm.ctpop(T {T})",
    "call T @llvm.ctlz(T {T}, i1 false)",
    "and i32 {i32}, 15; getelementptr T, ptr addrspace(1) %in, i32 %_; load T, ptr addrspace(1) %_",
];

const WORDS: &[&str] = &[
    "sext i8 {i8} to i32",
    "zext i16 {i16} to i32",
    "lshr i64 {i64}, 20; trunc i64 %_ to i32",
    "and i32 {i32}, 3; extractelement <4 x i32> {<4 x i32>}, i32 %_",
    "call i32 @llvm.amdgcn.readfirstlane(i32 {i32})",
    "call i32 @llvm.amdgcn.readfirstlane(i32 %lane); call i32 @llvm.amdgcn.readlane(i32 {i32}, i32 %_)",
    "atomicrmw add ptr addrspace(1) %row, i32 {i32} syncscope(\"agent\") monotonic",
    "atomicrmw umax ptr addrspace(3) %cell, i32 {i32} monotonic",
    "call i32 @first(i32 {i32}, i1 {i1})",
    "select i1 {i1}, ptr @first, ptr @second; call i32 %_(i32 {i32}, i1 {i1})",
];

const LONGS: &[&str] = &[
    "sext i32 {i32} to i64",
    "zext i32 {i32} to i64; mul i64 %_, 3000000019",
    "call i64 @llvm.amdgcn.ballot.i64(i1 {i1})",
    "call i64 @llvm.amdgcn.readfirstlane(i64 {i64})",
];

const FLOATS: &[&str] = &[
    "fadd T {T}, {T}",
    "fmul T {T}, 0.75",
    "fneg T {T}",
    "call T @llvm.fabs(T {T}); fsub T {T}, %_",
    "call T @llvm.floor(T {T})",
    "uitofp i1 {i1} to T",
    "sitofp i8 {i8} to T",
];

const PAIRS: &[&str] = &[
    "shufflevector T {T}, T {T}, <2 x i32> <i32 1, i32 2>",
    "and i32 {i32}, 1; insertelement T {T}, i16 {i16}, i32 %_",
    "and T {T}, splat (i16 15); ashr T {T}, %_",
];

const QUADS: &[&str] = &[
    "and i32 {i32}, 3; insertelement T {T}, i32 {i32}, i32 %_",
    "icmp ult T {T}, {T}; select <4 x i1> %_, T {T}, T {T}",
];

/// A new value whose operands are no more divergent than `limit`.
pub fn value(writer: &mut Writer, ty: &str, limit: Source) -> String {
    let families: &[&[&str]] = match ty {
        "i1" => &[ANY, FLAGS],
        "i8" | "i16" => &[ANY, ARITHMETIC, INTEGERS],
        "i32" => &[ANY, ARITHMETIC, INTEGERS, WORDS],
        "i64" => &[ANY, ARITHMETIC, INTEGERS, LONGS],
        "<2 x i16>" => &[ANY, ARITHMETIC, PAIRS],
        "<4 x i32>" => &[ANY, ARITHMETIC, QUADS],
        _ => &[ANY, FLOATS],
    };
    let steps = writer.one_of(&families.concat());
    writer.compute(&steps.replace('T', ty), limit)
}
