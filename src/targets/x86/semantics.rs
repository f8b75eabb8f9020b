//! What the x86 instructions that gmir emits mean, and how registers overlap.

use super::calls::{FLOAT_ARGUMENTS, INTEGER_ARGUMENTS, INTEGER_RESULTS};
use super::compare::FLOAT_TESTS;
use super::emit::{BYTES, QUADS};
use super::shuffle::table::{INSTRUCTIONS, ZERO};
use crate::mir::Opcode::{self, *};
use crate::mir::{Predicate, Ty};
use crate::semantics::{Semantics, Step, Value};

pub(super) struct X86;

const WHOLE: Ty = Ty::scalar(128);

impl Semantics for X86 {
    fn define(&self, step: &Step<'_>) -> bool {
        let name = step.name();
        let result = match name {
            "RET" | "RET64" => {
                if step
                    .operands()
                    .iter()
                    .any(|operand| operand.imm().is_none())
                {
                    step.observe_operands();
                }
                step.finish();
                return true;
            }
            "CALL64pcrel32" => return call(step),
            "G_CONSTANT_POOL" => constant_address(step),
            "MOV64rm" if step.text(3).contains("gotpcrel") => {
                Some(step.symbol_address(step.text(3), Ty::pointer(0, 64)))
            }
            _ if step.opcode() == Target || name.starts_with("llvm.x86") => {
                moves(step, name).or_else(|| arithmetic(step, name))
            }
            _ => None,
        };
        result
            .inspect(|&result| step.set_result(0, result))
            .is_some()
    }

    fn register_units(&self, name: &str) -> Option<Vec<(String, u32)>> {
        let units = |stem: String, sizes: &[u32]| {
            sizes
                .iter()
                .enumerate()
                .map(|(index, &bits)| {
                    (
                        if index == 0 {
                            stem.clone()
                        } else {
                            format!("{stem}.{index}")
                        },
                        bits,
                    )
                })
                .collect()
        };
        if let Some((count, number)) = [(1, "xmm"), (2, "ymm"), (3, "zmm")]
            .iter()
            .find_map(|&(count, prefix)| Some((count, name.strip_prefix(prefix)?)))
        {
            return Some(units(format!("xmm{number}"), &[128, 128, 256][..count]));
        }
        let legacy = ["ax", "bx", "cx", "dx", "si", "di", "bp", "sp"]
            .into_iter()
            .map(|stem| {
                let byte = format!("{}l", stem.trim_end_matches('x'));
                [
                    byte,
                    stem.to_owned(),
                    format!("e{stem}"),
                    format!("r{stem}"),
                ]
            });
        let numbered =
            (8..16).map(|number| ["b", "w", "d", ""].map(|suffix| format!("r{number}{suffix}")));
        legacy.chain(numbered).find_map(|names| {
            let size = names.iter().position(|it| it == name)?;
            Some(
                names
                    .into_iter()
                    .zip([8, 8, 16, 32])
                    .take(size + 1)
                    .enumerate()
                    .map(|(at, (name, bits))| {
                        (
                            if at == 0 {
                                name
                            } else {
                                format!("{name}.high")
                            },
                            bits,
                        )
                    })
                    .collect(),
            )
        })
    }

    fn input_register(&self, words: u32, ty: Ty, _: bool) -> String {
        format!(
            "{}mm{}",
            if ty.bits() > 128 { 'y' } else { 'x' },
            words / 2 % 16
        )
    }

    fn stack_pointer(&self) -> Option<&str> {
        Some("rsp")
    }
}

fn call(step: &Step) -> bool {
    let mut integers = INTEGER_ARGUMENTS.into_iter();
    let mut floats = FLOAT_ARGUMENTS.into_iter();
    let argument = |ty: Ty, is_float: bool| {
        let names: Vec<&str> = if is_float {
            floats.next().into_iter().collect()
        } else {
            integers
                .by_ref()
                .take(ty.bits().div_ceil(64) as usize)
                .collect()
        };
        let parts: Vec<Value> = names
            .iter()
            .map(|name| step.read_register(name, Ty::NONE))
            .collect();
        step.concat(
            Ty::scalar(parts.iter().map(|part| part.ty().bits()).sum()),
            &parts,
        )
        .slice(0, ty)
    };
    let Some((result, is_float)) = step
        .text(0)
        .split_once('&')
        .and_then(|(_, symbol)| step.library_function(symbol, argument))
    else {
        return false;
    };
    let (size, names) = if is_float {
        (128, &FLOAT_ARGUMENTS[..1])
    } else {
        (64, &INTEGER_RESULTS[..])
    };
    for (at, name) in (0..result.ty().bits()).step_by(size).zip(names) {
        step.write_register(
            name,
            result.slice(at, Ty::scalar((result.ty().bits() - at).min(size as u32))),
        );
    }
    true
}

/// A vector of integers in the constant pool can be read without an access.
fn constant_address<'g>(step: &Step<'g>) -> Option<Value<'g>> {
    let text = step.function().constant(step.text(0))?;
    let lane = |lane: &str| {
        let (bits, value) = lane.trim().strip_prefix('i')?.split_once(' ')?;
        Some(step.constant(
            Ty::scalar(bits.parse().ok().filter(|bits| (1..=64).contains(bits))?),
            value.parse::<i64>().ok()? as u64,
        ))
    };
    let lanes: Vec<Value> = text
        .split_once("> <")?
        .1
        .trim_end_matches('>')
        .split(',')
        .map(lane)
        .collect::<Option<_>>()?;
    let address = step.symbol_address(step.text(0), step.result_ty(0));
    step.set_constant_memory(
        address,
        step.concat(
            Ty::scalar(lanes.iter().map(|lane| lane.ty().bits()).sum()),
            &lanes,
        ),
    );
    Some(address)
}

/// The operand's 128 bits as a `ty`. A scalar that was copied there leaves the rest undefined.
fn operand<'g>(step: &Step<'g>, index: usize, ty: Ty) -> Value<'g> {
    let value = step.arg(index);
    let bits = value.cast(value.ty().as_scalar());
    if bits.ty().bits() < ty.bits() {
        step.apply(Anyext, ty.as_scalar(), &[bits]).cast(ty)
    } else {
        bits.slice(0, ty)
    }
}

fn moves<'g>(step: &Step<'g>, name: &str) -> Option<Value<'g>> {
    let bytes = |index| operand(step, index, BYTES);
    let from_picks = |picks: [u8; 16]| {
        step.concat(
            BYTES,
            &picks.map(|pick| {
                if pick >= ZERO {
                    step.constant(Ty::S8, 0)
                } else {
                    bytes(usize::from(pick / 16)).lane(u32::from(pick % 16))
                }
            }),
        )
    };
    if let Some(instruction) = INSTRUCTIONS
        .iter()
        .find(|it| it.name == name && it.scale == 1 && !it.saturates)
    {
        let immediate = if instruction.fields.0 == 0 {
            0
        } else {
            step.immediate(instruction.operands) as u8
        };
        return instruction
            .immediates()
            .any(|known| known == immediate)
            .then(|| from_picks(instruction.picks(immediate)));
    }
    Some(match name {
        "ARITH_FENCE" => operand(step, 0, WHOLE),
        "V_SET0" => step.constant(QUADS, 0),
        "V_SETALLONES" => step.constant(QUADS, u64::MAX),
        "MOVDI2PDIrr" => step.apply(Zext, WHOLE, &[operand(step, 0, Ty::S32)]),
        "MOV64toPQIrr" => step.apply(Zext, WHOLE, &[operand(step, 0, Ty::S64)]),
        "MOVPDI2DIrr" => operand(step, 0, Ty::S32),
        "MOVPQIto64rr" => operand(step, 0, Ty::S64),
        "PSHUFBrr" => {
            let control: Vec<u8> = (0..16)
                .map(|at| {
                    bytes(1)
                        .lane(at)
                        .as_constant()
                        .map(|byte| byte as u8 & 0x8f)
                })
                .collect::<Option<_>>()?;
            from_picks(control.try_into().ok()?)
        }
        "PBLENDVBrr0" => step.apply(
            Select,
            BYTES,
            &[
                step.apply(
                    Predicate::Slt,
                    BYTES.with_lane(Ty::S1),
                    &[bytes(2), step.constant(BYTES, 0)],
                ),
                bytes(1),
                bytes(0),
            ],
        ),
        "PACKUSWBrr" => step.concat(
            BYTES,
            &[0, 1].map(|index| {
                step.apply(
                    TruncSsatU,
                    BYTES.with_lanes(8),
                    &[operand(step, index, Ty::vector(8, Ty::S16))],
                )
            }),
        ),
        _ => return None,
    })
}

/// Stems that are followed by the letter of a lane size, and `rr`.
const LANEWISE: [(&str, Opcode); 8] = [
    ("PMINS", Smin),
    ("PMAXS", Smax),
    ("PMINU", Umin),
    ("PMAXU", Umax),
    ("PADDS", Saddsat),
    ("PSUBS", Ssubsat),
    ("PADDUS", Uaddsat),
    ("PSUBUS", Usubsat),
];

fn arithmetic<'g>(step: &Step<'g>, name: &str) -> Option<Value<'g>> {
    let stem = name.trim_end_matches(['r', 'i']);
    let is_intrinsic = name.starts_with("llvm.x86");
    let both = |ty: Ty| [0, 1].map(|index| operand(step, index, ty));
    let mask = |predicate: Predicate, ty: Ty| {
        step.apply(
            Sext,
            ty,
            &[step.apply(predicate, ty.with_lane(Ty::S1), &both(ty))],
        )
    };
    // The second operand is the answer wherever the test fails: for NaNs, and for two zeros.
    let choose = |is_min: bool, ty: Ty| {
        let [x, y] = both(ty);
        let test = if is_min {
            Predicate::Olt
        } else {
            Predicate::Ogt
        };
        step.apply(
            Select,
            ty,
            &[step.apply(test, ty.with_lane(Ty::S1), &[x, y]), x, y],
        )
    };
    if is_intrinsic {
        return [".min.p", ".max.p"]
            .iter()
            .position(|word| name.contains(word))
            .map(|which| choose(which == 0, step.result_ty(0)));
    }
    let (family, size) = stem.split_at_checked(stem.len().checked_sub(1)?)?;
    let lane =
        |letters: &str, least: u32| letters.find(size).map(|index| Ty::scalar(least << index));
    let integers = lane("BWDQ", 8).map(|lane| lane.with_lanes(128 / lane.bits()));
    let floats = lane("SD", 32);
    let packed = floats.map(|lane| lane.with_lanes(128 / lane.bits()));
    Some(match (family, stem) {
        (_, "PAND" | "POR") => {
            step.apply(if stem == "POR" { Or } else { And }, QUADS, &both(QUADS))
        }
        (_, "PMULUDQ") => step.apply(
            Mul,
            QUADS,
            &both(QUADS).map(|it| step.apply(And, QUADS, &[it, step.constant(QUADS, 0xffff_ffff)])),
        ),
        ("PCMPEQ", _) => mask(Predicate::Eq, integers?),
        ("PCMPGT", _) => mask(Predicate::Sgt, integers?),
        ("CMPP", _) => mask(FLOAT_TESTS[step.immediate(2) as usize % 8], packed?),
        ("MINS" | "MAXS", _) => choose(family == "MINS", floats?),
        ("MINP" | "MAXP", _) => choose(family == "MINP", packed?),
        ("SQRTP", _) => step.apply(Fsqrt, packed?, &[operand(step, 0, packed?)]),
        ("PSLL" | "PSRL" | "PSRA", _) if name.ends_with("ri") => {
            let ty = integers?;
            let amount = u64::from(step.immediate(1) as u8);
            let opcode =
                [Shl, Lshr, Ashr][usize::from(family != "PSLL") + usize::from(family == "PSRA")];
            let shifted = step.apply(
                opcode,
                ty,
                &[
                    operand(step, 0, ty),
                    step.constant(ty, amount.min(u64::from(ty.lane_bits()) - 1)),
                ],
            );
            if amount >= ty.lane_bits().into() && opcode != Ashr {
                step.constant(ty, 0)
            } else {
                shifted
            }
        }
        _ => step.apply(
            LANEWISE.iter().find(|row| row.0 == family)?.1,
            integers?,
            &both(integers?),
        ),
    })
}
