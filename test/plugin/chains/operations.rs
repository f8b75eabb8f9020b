//! The links of a chain. Each applies one operation to `x`, or gives `None` if it does not suit that type.

use std::ops::Range;

use super::writer::{Type, Value, Writer};

type Link = fn(&mut Writer, Value) -> Option<Value>;

const LINKS: [Link; 10] = [
    bitcast,
    convert,
    convert,
    shuffle,
    lane,
    choose,
    binary,
    binary,
    by_constant,
    clamp,
];

pub fn chain(writer: &mut Writer, length: Range<u32>) {
    for _ in 0..writer.random.u32(length) {
        let x = writer.recent();
        writer.one_of(&LINKS)(writer, x);
    }
}

fn bitcast(writer: &mut Writer, x: Value) -> Option<Value> {
    let total = x.ty.lanes * x.ty.bits;
    let lane = writer.any_type();
    let to = lane.with_lanes(total / lane.bits);
    let suits = to.lanes * to.bits == total && to.lanes <= 64 && to != x.ty;
    suits.then(|| writer.define(to, &format!("bitcast {x} to {to}")))
}

fn convert(writer: &mut Writer, x: Value) -> Option<Value> {
    let to = writer.any_type().with_lanes(x.ty.lanes);
    let opcode = match (x.ty.is_float, to.is_float) {
        _ if to == x.ty || !to.fits() => return None,
        (false, false) if to.bits < x.ty.bits => "trunc",
        (false, false) => writer.one_of(&["zext", "sext"]),
        (true, true) if to.bits < x.ty.bits => "fptrunc",
        (true, true) => "fpext",
        // LLVM turns the wider conversions into loops before gmir sees them.
        _ if to.bits.max(x.ty.bits) > 64 => return None,
        (false, true) => writer.one_of(&["sitofp", "uitofp"]),
        (true, false) => writer.one_of(&["fptosi", "fptoui"]),
    };
    Some(writer.define(to, &format!("{opcode} {x} to {to}")))
}

fn shuffle(writer: &mut Writer, x: Value) -> Option<Value> {
    let to = x.ty.with_lanes(writer.one_of(&[2, 3, 4, 8]));
    if x.ty.lanes == 1 || !to.fits() {
        return None;
    }
    let y = writer.operand(x.ty);
    let pick = |_| format!("i32 {}", writer.random.u32(..2 * x.ty.lanes));
    let picks: Vec<String> = (0..to.lanes).map(pick).collect();
    let mask = format!("<{} x i32> <{}>", to.lanes, picks.join(", "));
    Some(writer.define(to, &format!("shufflevector {x}, {} {y}, {mask}", x.ty)))
}

fn lane(writer: &mut Writer, x: Value) -> Option<Value> {
    if x.ty.lanes == 1 {
        return None;
    }
    let index = writer.random.u32(..x.ty.lanes);
    let lane = x.ty.with_lanes(1);
    if writer.random.bool() {
        return Some(writer.define(lane, &format!("extractelement {x}, i32 {index}")));
    }
    let y = writer.operand(lane);
    Some(writer.define(x.ty, &format!("insertelement {x}, {lane} {y}, i32 {index}")))
}

fn choose(writer: &mut Writer, x: Value) -> Option<Value> {
    let test = match x.ty.is_float {
        true => writer.one_of(&["fcmp oeq", "fcmp ole", "fcmp uno", "fcmp ugt"]),
        false => writer.one_of(&["icmp eq", "icmp ne", "icmp slt", "icmp uge"]),
    };
    let y = writer.operand(x.ty);
    let truth = writer.define(Type::integers(x.ty.lanes, 1), &format!("{test} {x}, {y}"));
    let ty = Some(writer.any_type().with_lanes(x.ty.lanes)).filter(|ty| ty.fits())?;
    let if_true = writer.operand(ty);
    let if_false = writer.operand(ty);
    Some(writer.define(
        ty,
        &format!("select {truth}, {ty} {if_true}, {ty} {if_false}"),
    ))
}

fn binary(writer: &mut Writer, x: Value) -> Option<Value> {
    let opcode = match x.ty.is_float {
        true => writer.one_of(&["fadd", "fsub", "fmul"]),
        false => writer.one_of(&["add", "sub", "mul", "and", "or", "xor"]),
    };
    let y = writer.operand(x.ty);
    Some(writer.define(x.ty, &format!("{opcode} {x}, {y}")))
}

fn by_constant(writer: &mut Writer, x: Value) -> Option<Value> {
    if x.ty.is_float || !(8..=64).contains(&x.ty.bits) {
        return None;
    }
    let opcode = writer.one_of(&["shl", "shl", "lshr", "ashr", "udiv", "sdiv", "urem"]);
    let y = x.ty.splat(writer.random.u32(1..x.ty.bits));
    Some(writer.define(x.ty, &format!("{opcode} {x}, {y}")))
}

fn clamp(writer: &mut Writer, x: Value) -> Option<Value> {
    let bounds = match x.ty {
        Type { is_float: true, .. } => [("maxnum", "0.0"), ("minnum", "1.0")],
        Type { bits: 8.., .. } => [("smax", "-100"), ("smin", "100")],
        _ => return None,
    };
    let ty = x.ty;
    Some(bounds.into_iter().fold(x, |x, (name, bound)| {
        let bound = ty.splat(bound);
        writer.define(ty, &format!("call {ty} @llvm.{name}({x}, {ty} {bound})"))
    }))
}
