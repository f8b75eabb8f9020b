//! What is known of a value from the instructions that define it. Worked out only on request.

use cranelift_entity::SecondaryMap;
use rustc_apfloat::ieee::{Double, Half};
use rustc_apfloat::{Float, FloatConvert};

use super::Opcode::*;
use super::{Function, Inst, Operand, Reg};

const MAX_DEPTH: u32 = 6;
/// In operands. Nothing is worked out for a PHI that has more.
const WIDEST_PHI: usize = 8;

/// Facts about a scalar of at most 64 bits.
#[derive(Clone, Copy)]
pub(crate) struct Known {
    /// The bits that may be one.
    pub ones: u64,
    /// How many low bits the value is the sign extension of.
    pub signed_bits: u32,
}

impl Known {
    fn nothing(bits: u32) -> Known {
        Known {
            ones: low_mask(bits),
            signed_bits: bits,
        }
    }

    pub fn of_number(value: i64) -> Known {
        Known {
            ones: value as u64,
            signed_bits: 65 - (value ^ (value >> 63)).leading_zeros(),
        }
    }

    pub fn active_bits(self) -> u32 {
        64 - self.ones.leading_zeros()
    }

    /// Of a value with no more than this size, whose lowest `zeros` bits are clear.
    fn up_to(largest: Option<u64>, zeros: u32, signed_bits: u32) -> Known {
        let active = largest.map_or(64, |it| 64 - it.leading_zeros());
        Known {
            ones: low_mask(active) & !low_mask(zeros),
            signed_bits,
        }
    }

    fn low_zeros(self) -> u32 {
        self.ones.trailing_zeros()
    }

    /// The bits that may be one, once the value's lowest `bits` are extended with their sign.
    fn extended_ones(self, bits: u32) -> u64 {
        let unused = 64 - bits.clamp(1, 64);
        ((self.ones << unused) as i64 >> unused) as u64
    }
}

#[inline]
pub(crate) fn low_mask(bits: u32) -> u64 {
    if bits >= 64 {
        u64::MAX
    } else {
        (1 << bits) - 1
    }
}

/// The nearest half, single or double.
pub(crate) fn float_bits(size: u32, value: f64) -> Option<u64> {
    match size {
        16 => Some(converted::<Half>(value) as u64),
        32 => Some((value as f32).to_bits().into()),
        _ => (size == 64).then_some(value.to_bits()),
    }
}

/// The bits of the `F` that is nearest to `value`.
pub(crate) fn converted<F: Float>(value: f64) -> u128
where
    Double: FloatConvert<F>,
{
    let double = Double::from_bits(value.to_bits().into());
    double.convert(&mut false).value.to_bits()
}

/// Remembers what has been worked out.
#[derive(Default)]
pub(crate) struct KnownBits {
    cache: SecondaryMap<Reg, Option<Known>>,
    /// Whether every PHI has its inputs. The legalizer adds them last.
    pub sees_phis: bool,
}

impl KnownBits {
    pub fn clear(&mut self) {
        self.cache.clear();
    }

    pub fn set(&mut self, reg: Reg, known: Option<Known>) {
        self.cache[reg] = known;
    }

    /// `reg` has at most 64 bits.
    pub fn of(&mut self, f: &Function, def_of: &dyn Fn(Reg) -> Option<Inst>, reg: Reg) -> Known {
        Search {
            cache: &mut self.cache,
            sees_phis: self.sees_phis,
            f,
            def_of,
        }
        .known_within(reg, MAX_DEPTH)
    }
}

struct Search<'a> {
    cache: &'a mut SecondaryMap<Reg, Option<Known>>,
    sees_phis: bool,
    f: &'a Function,
    def_of: &'a dyn Fn(Reg) -> Option<Inst>,
}

impl Search<'_> {
    fn known_within(&mut self, reg: Reg, depth: u32) -> Known {
        let ty = self.f.ty(reg);
        let bits = ty.bits().min(64);
        if let Some(known) = self.cache[reg] {
            return known;
        }
        // What its user learns is kept, so a constant is read at any depth.
        let is_in_reach = |&def: &Inst| depth > 0 || self.f.insts[def].opcode == Constant;
        let def =
            (self.def_of)(reg).filter(|def| is_in_reach(def) && ty.is_scalar() && ty.bits() <= 64);
        let Some(mut known) = def.and_then(|def| self.derive(def, reg, depth.saturating_sub(1)))
        else {
            return Known {
                signed_bits: ty.bits(),
                ..Known::nothing(bits)
            };
        };
        known.ones &= low_mask(bits);
        known.signed_bits = known
            .signed_bits
            .min(known.active_bits() + 1)
            .clamp(1, bits);
        super::make_room(self.cache, reg);
        self.cache[reg] = Some(known);
        known
    }

    /// What `input` adds to the values of `phi`. A counter keeps the low zeros that its start and its step both have.
    fn input_of_phi(&mut self, phi: Reg, input: Reg, depth: u32) -> Known {
        let increment = (self.def_of)(input).filter(|&it| self.f.insts[it].opcode == Add);
        match increment.map(|it| self.f.args(it)) {
            Some(&[Operand::Reg(counter, _), Operand::Reg(step, _)]) if counter == phi => {
                let zeros = self.known_within(step, depth).low_zeros();
                Known::up_to(None, zeros, self.f.ty(phi).bits())
            }
            _ => self.known_within(input, depth),
        }
    }

    fn derive(&mut self, def: Inst, reg: Reg, depth: u32) -> Option<Known> {
        let data = self.f.insts[def];
        let bits = self.f.ty(reg).bits();
        let mut results = self.f.defs(def).iter().take(2);
        let place = results.position(|it| it.reg() == Some(reg))? as u32;
        if place > 0 && data.opcode != UnmergeValues {
            let is_carry = (Uaddo..=Ssube).contains(&data.opcode);
            return is_carry.then(|| Known::up_to(Some(1), 0, bits));
        }
        let args: [_; 3] = std::array::from_fn(|index| self.f.args(def).get(index).copied());
        let arg = |b: &mut Self, index: usize| Some(b.known_within(args[index]?.reg()?, depth));
        let amount = |b: &Self, index: usize| {
            b.constant(args[index]?.reg()?)
                .filter(|&amount| amount < bits.into())
                .map(|amount| amount as u32)
        };
        let below = |active: u32| Known {
            ones: low_mask(active),
            signed_bits: bits,
        };
        let signed = |signed_bits: u32| Known {
            ones: u64::MAX,
            signed_bits,
        };
        let either = |x: Known, y: Known| Known {
            ones: x.ones | y.ones,
            signed_bits: x.signed_bits.max(y.signed_bits),
        };
        Some(match data.opcode {
            Constant => Known::of_number(args[0]?.imm()?),
            Zextload => below(self.f.mem(data.mem()?).ty.bits()),
            Sextload => signed(self.f.mem(data.mem()?).ty.bits()),
            AssertZext => below(args[1]?.imm()? as u32),
            AssertSext => signed(args[1]?.imm()? as u32),
            SextInreg => {
                let kept = args[1]?.imm()? as u32;
                Known {
                    ones: arg(self, 0)?.extended_ones(kept),
                    signed_bits: kept,
                }
            }
            Zext => Known {
                signed_bits: bits,
                ..arg(self, 0)?
            },
            Sext => {
                let x = arg(self, 0)?;
                Known {
                    ones: x.extended_ones(self.f.ty(args[0]?.reg()?).bits()),
                    ..x
                }
            }
            UnmergeValues if self.is_short(args[0]) => Known {
                ones: arg(self, 0)?.ones >> (place * bits),
                signed_bits: bits,
            },
            Phi if self.sees_phis && self.f.args(def).len() <= WIDEST_PHI => {
                let inputs = self.f.sources(def);
                inputs
                    .map(|it| self.input_of_phi(reg, it, depth.min(2)))
                    .reduce(either)?
            }
            Trunc => arg(self, 0)?,
            MergeValues if args[2].is_none() => {
                let low = arg(self, 0)?;
                let high = arg(self, 1)?;
                Known {
                    ones: low.ones | high.ones << (bits / 2),
                    signed_bits: bits,
                }
            }
            Copy if self.f.ty(args[0]?.reg()?) == self.f.ty(reg) => arg(self, 0)?,
            And => {
                let x = arg(self, 0)?;
                let y = arg(self, 1)?;
                Known {
                    ones: x.ones & y.ones,
                    ..either(x, y)
                }
            }
            Or | Xor => either(arg(self, 0)?, arg(self, 1)?),
            Umin => below(arg(self, 0)?.active_bits().min(arg(self, 1)?.active_bits())),
            Smin => {
                let x = arg(self, 0)?;
                let y = arg(self, 1)?;
                let are_natural = x.active_bits().max(y.active_bits()) < bits;
                if are_natural {
                    below(x.active_bits().min(y.active_bits()))
                } else {
                    either(x, y)
                }
            }
            Umax | Smax => either(arg(self, 0)?, arg(self, 1)?),
            Select => either(arg(self, 1)?, arg(self, 2)?),
            Add | Uaddo => {
                let [x, y] = [arg(self, 0)?, arg(self, 1)?];
                let both = either(x, y);
                let largest = x.ones.checked_add(y.ones);
                match x.ones & y.ones {
                    // Nothing is carried.
                    0 => both,
                    _ => Known::up_to(largest, both.low_zeros(), both.signed_bits + 1),
                }
            }
            Sub => {
                let both = either(arg(self, 0)?, arg(self, 1)?);
                Known::up_to(None, both.low_zeros(), both.signed_bits + 1)
            }
            Mul => {
                let [x, y] = [arg(self, 0)?, arg(self, 1)?];
                let zeros = x.low_zeros() + y.low_zeros();
                Known::up_to(
                    x.ones.checked_mul(y.ones),
                    zeros,
                    x.signed_bits + y.signed_bits,
                )
            }
            Umulh => below(
                (arg(self, 0)?.active_bits() + arg(self, 1)?.active_bits()).saturating_sub(bits),
            ),
            Shl => {
                let amount = amount(self, 1)?;
                let x = arg(self, 0)?;
                Known {
                    ones: x.ones << amount,
                    signed_bits: x.signed_bits + amount,
                }
            }
            // A shift that is inexact or goes too far is poison, which only a mask keeps from its neighbours in a word.
            Lshr | Ashr
                if data.flags.contains(super::Flags::EXACT)
                    || arg(self, 1)?.ones >= bits.into() =>
            {
                return None;
            }
            Lshr => match (amount(self, 1), arg(self, 0)?) {
                (Some(amount), x) => Known {
                    ones: x.ones >> amount,
                    signed_bits: bits,
                },
                (None, x) => below(x.active_bits()),
            },
            Ashr => match (amount(self, 1), arg(self, 0)?) {
                (Some(amount), x) => Known {
                    ones: (x.extended_ones(bits) as i64 >> amount) as u64,
                    signed_bits: x.signed_bits.saturating_sub(amount),
                },
                (None, x) => signed(x.signed_bits),
            },
            Ctlz | Cttz => Known::up_to(Some(self.f.ty(args[0]?.reg()?).bits().into()), 0, bits),
            Bitcast => Known {
                ones: self.ones_in_lanes(args[0]?.reg()?, depth)?,
                signed_bits: bits,
            },
            Ubfx => below(amount(self, 2)?),
            Sbfx => signed(amount(self, 2)?),
            Ctpop => below(
                32 - arg(self, 0)
                    .filter(|_| self.is_short(args[0]))?
                    .ones
                    .count_ones()
                    .leading_zeros(),
            ),
            Icmp | Fcmp => below(1),
            _ => return None,
        })
    }

    /// The bits that may be one in a vector that constants have masked. What one lane may have counts for all, so the
    /// byte order does not matter.
    fn ones_in_lanes(&mut self, vector: Reg, depth: u32) -> Option<u64> {
        let def = (self.def_of)(vector).filter(|_| depth > 0)?;
        let f = self.f;
        let ty = f.ty(vector);
        match f.opcode(def) {
            And => {
                let masks = f
                    .sources(def)
                    .filter_map(|it| self.ones_in_lanes(it, depth - 1));
                masks.reduce(|x, y| x & y)
            }
            Bitcast => {
                let word = f.arg(def, 0).filter(|&it| f.ty(it).is_scalar())?;
                Some(self.known_within(word, depth - 1).ones)
            }
            BuildVector => {
                let lanes = f
                    .sources(def)
                    .map(|it| self.known_within(it, depth - 1).ones);
                let any = lanes.reduce(|x, y| x | y)?;
                Some((0..ty.lanes()).fold(0, |all, lane| all | any << (lane * ty.lane_bits())))
            }
            _ => None,
        }
    }

    fn constant(&self, reg: Reg) -> Option<u64> {
        let def = (self.def_of)(reg).filter(|&def| self.f.inst(def).opcode == Constant)?;
        Some(self.f.args(def)[0].imm()? as u64 & low_mask(self.f.ty(reg).bits()))
    }

    fn is_short(&self, operand: Option<Operand>) -> bool {
        operand
            .and_then(|operand| operand.reg())
            .is_some_and(|reg| self.f.ty(reg).bits() <= 64)
    }
}
