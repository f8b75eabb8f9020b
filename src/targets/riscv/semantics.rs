//! What the RISC-V instructions that the rules name mean, and how the float registers overlap.

use crate::mir::Opcode::{self, *};
use crate::mir::{Operand, Predicate, Symbol, Ty};
use crate::semantics::{Operation, Semantics, Step, Value, named};

pub(super) struct RiscV;

/// Each does the generic operation on the low 32 bits of its operands, and sign-extends the result.
const ON_HALF_WORDS: [(&str, Opcode); 15] = [
    ("SUBW", Sub),
    ("MULW", Mul),
    ("SRLIW", Lshr),
    ("SRAIW", Ashr),
    ("G_SLLW", Shl),
    ("G_SRLW", Lshr),
    ("G_SRAW", Ashr),
    ("G_ROLW", Rotl),
    ("G_RORW", Rotr),
    ("G_CLZW", Ctlz),
    ("G_CTZW", Cttz),
    ("G_DIVW", Sdiv),
    ("G_DIVUW", Udiv),
    ("REMW", Srem),
    ("G_REMUW", Urem),
];

/// By the name before the format's letter.
const FLOAT_ARITHMETIC: [(&str, Opcode); 6] = [
    ("FADD", StrictFadd),
    ("FSUB", StrictFsub),
    ("FMUL", StrictFmul),
    ("FDIV", StrictFdiv),
    ("FSQRT", StrictFsqrt),
    ("FMADD", StrictFma),
];

/// How each combines memory with its operand. A swap does not.
const UPDATES: [(&str, Option<Opcode>); 8] = [
    ("AMOSWAP", None),
    ("AMOAND", Some(And)),
    ("AMOOR", Some(Or)),
    ("AMOXOR", Some(Xor)),
    ("AMOMAX", Some(Smax)),
    ("AMOMIN", Some(Smin)),
    ("AMOMAXU", Some(Umax)),
    ("AMOMINU", Some(Umin)),
];

/// For each bit of the result of `fclass`, the bit that `G_IS_FPCLASS` has for that class.
const CLASS_BITS: [u32; 10] = [2, 3, 4, 5, 6, 7, 8, 9, 0, 1];

/// Each rounding mode as `frm` numbers it, and as C does.
const ROUNDING_MODES: [(u64, u64); 5] = [(0, 1), (1, 0), (2, 3), (3, 2), (4, 4)];
const TOWARD_ZERO: i64 = 1;
const DYNAMIC_ROUNDING: i64 = 7;
const MODE: Ty = Ty::scalar(3);
const FLAGS: Ty = Ty::scalar(5);

/// The number of each counter's control register.
const CYCLES: i64 = 0xc00;
const TIME: i64 = 0xc01;
/// How far from there RV32 has the upper half.
const UPPER_HALF: i64 = 0x80;

impl Semantics for RiscV {
    fn define(&self, step: &Step<'_>) -> bool {
        if step.name() == "PseudoRET" {
            step.finish();
            return true;
        }
        if step.name() == "PROBED_STACKALLOC_DYN" {
            step.write_register("x2", step.arg(0));
            return true;
        }
        if step.access_named_register(&[("sp", "x2"), ("gp", "x3"), ("tp", "x4")]) {
            return true;
        }
        if step.opcode() == Ubsantrap {
            // The one trap instruction has no room for the kind of check.
            step.observe("G_TRAP", &[], &[]);
            step.abort();
            return true;
        }
        let result = integer(step)
            .or_else(|| float(step))
            .or_else(|| update(step))
            .or_else(|| stack_guard(step))
            .or_else(|| thread_address(step));
        step.give(result)
            || branch(step).or_else(|| store(step)).is_some()
            || environment(step)
            || counter(step)
    }

    /// `f10_h` is the low half of `f10_f`, which is that of `f10_d`.
    fn register_units(&self, name: &str) -> Option<Vec<(String, u32)>> {
        let (register, format) = name.split_once('_')?;
        let count = ["h", "f", "d"].iter().position(|&it| it == format)? + 1;
        let units = [("h", 16), ("f.high", 16), ("d.high", 32)].into_iter();
        let units = units.map(|(part, bits)| (format!("{register}_{part}"), bits));
        Some(units.take(count).collect())
    }

    fn input_register(&self, words: u32, _: Ty, _: bool) -> String {
        format!("x{}", 10 + words % 22)
    }
}

/// `SB value, base, offset` and `SH`.
fn store(step: &Step) -> Option<()> {
    let stored = named(&[("SB", Ty::S8), ("SH", Ty::S16)], step.name())?;
    let base = step.arg(1);
    let offset = step.constant(base.ty().as_scalar(), step.immediate(2) as u64);
    let address = step.apply(PtrAdd, base.ty(), &[base, offset]);
    step.store(address, step.arg(0).slice(0, stored));
    Some(())
}

/// A branch that compares with `x0`, which is always zero.
fn branch(step: &Step) -> Option<()> {
    let tests = [("BEQ", Predicate::Eq), ("BNE", Predicate::Ne)];
    let predicate = named(&tests, step.name())?;
    let &[_, Operand::Physical(register, _), Operand::Block(target)] = step.operands() else {
        return None;
    };
    (register.as_str() == "x0").then(|| {
        let tested = step.arg(0).cast(step.arg(0).ty().as_scalar());
        step.branch_if(step.test(predicate, tested, 0), target);
    })
}

/// `value` in the low bits of the result, with copies of its sign above.
fn sign_extended<'g>(step: &Step<'g>, value: Value<'g>) -> Value<'g> {
    match step.result_ty(0) {
        ty if ty.bits() > value.ty().bits() => step.apply(Sext, ty, &[value]),
        _ => value,
    }
}

fn integer<'g>(step: &Step<'g>) -> Option<Value<'g>> {
    if step.name() == "BREV8" {
        let ty = step.result_ty(0);
        let reversed = step.apply(Bitreverse, ty, &[step.arg(0)]);
        return Some(step.apply(Bswap, ty, &[reversed]));
    }
    if let Some(opcode) = named(&[("SLLI", Shl), ("SRLI", Lshr)], step.name()) {
        return Some(step.with(opcode, step.arg(0), step.immediate(1) as u64));
    }
    let opcode = named(&ON_HALF_WORDS, step.name())?;
    let mut args: Vec<Value> = step.args().iter().map(|arg| arg.low(32)).collect();
    if matches!(opcode, Shl | Lshr | Ashr | Rotl | Rotr) {
        let amount = args[1].slice(0, Ty::scalar(5));
        args[1] = step.apply(Zext, Ty::S32, &[amount]);
    }
    Some(sign_extended(step, step.apply(opcode, Ty::S32, &args)))
}

fn float<'g>(step: &Step<'g>) -> Option<Value<'g>> {
    let to_integer = |opcode: Opcode| {
        let truncates = step.immediate(1) == TOWARD_ZERO;
        truncates.then(|| sign_extended(step, step.apply(opcode, Ty::S32, &[step.arg(0)])))
    };
    match step.name() {
        "G_FCVT_W_RV64" => to_integer(Fptosi),
        "G_FCVT_WU_RV64" => to_integer(Fptoui),
        "FMV_X_H" => Some(sign_extended(step, step.arg(0))),
        "FMV_H_X" => Some(step.arg(0).slice(0, Ty::S16)),
        "FCVT_S_H" => Some(step.apply(Fpext, Ty::S32, &[step.arg(0)])),
        "FCVT_H_S" => Some(step.apply(Fptrunc, Ty::S16, &[step.arg(0)])),
        "G_FCLASS" => {
            let is_in_class = |bit: u32| {
                let test = Operation::from(IsFpclass).with_immediate(1 << bit);
                step.apply(test, Ty::S1, &[step.arg(0)])
            };
            let classes = step.concat(Ty::scalar(10), &CLASS_BITS.map(is_in_class));
            Some(step.apply(Zext, step.result_ty(0), &[classes]))
        }
        name if name.starts_with("FCVT_") => saturated_integer(step),
        name => {
            let opcode = named(&FLOAT_ARITHMETIC, name.split_once('_')?.0)?;
            let floats = step.operands().iter().take_while(|it| it.reg().is_some());
            let args: Vec<Value> = (0..floats.count()).map(|index| step.arg(index)).collect();
            let follows_mode = step.immediate(args.len()) == DYNAMIC_ROUNDING;
            let ty = args.first()?.ty();
            follows_mode.then(|| step.apply(opcode, ty, &args))
        }
    }
}

/// `FCVT_WU_S float, mode` and its kin. A NaN gives the greatest integer.
fn saturated_integer<'g>(step: &Step<'g>) -> Option<Value<'g>> {
    let (ty, convert) = match step.name().split('_').nth(1)? {
        "W" => (Ty::S32, FptosiSat),
        "WU" => (Ty::S32, FptouiSat),
        "L" => (Ty::S64, FptosiSat),
        "LU" => (Ty::S64, FptouiSat),
        _ => return None,
    };
    let round = match step.immediate(1) {
        0 => IntrinsicRoundeven,
        TOWARD_ZERO => IntrinsicTrunc,
        2 => Ffloor,
        3 => Fceil,
        4 => IntrinsicRound,
        DYNAMIC_ROUNDING => Frint,
        _ => return None,
    };
    let float = step.arg(0);
    let number = step.apply(convert, ty, &[step.apply(round, float.ty(), &[float])]);
    let greatest = u64::MAX >> (u64::BITS - ty.bits() + u32::from(convert == FptosiSat));
    let is_nan = step.compare(Predicate::Uno, float, float);
    let chosen = step.constant_if(is_nan, greatest, number);
    Some(sign_extended(step, chosen))
}

/// `AMOOR_W_AQ value, address` and its kin.
fn update<'g>(step: &Step<'g>) -> Option<Value<'g>> {
    let (stem, rest) = step.name().split_once('_')?;
    let opcode = named(&UPDATES, stem)?;
    let ty = if rest.starts_with('W') {
        Ty::S32
    } else {
        Ty::S64
    };
    let change = |old, operand| opcode.map_or(operand, |it| step.apply(it, ty, &[old, operand]));
    let old = step.update_memory(step.arg(1), step.arg(0).slice(0, ty), change);
    Some(sign_extended(step, old))
}

fn stack_guard<'g>(step: &Step<'g>) -> Option<Value<'g>> {
    (step.name() == "LOAD_STACK_GUARD").then(|| {
        let ty = step.result_ty(0);
        let guard = Some(Symbol::global("__stack_chk_guard"));
        step.load(step.symbol_address(guard, Ty::pointer(0, ty.bits())), ty)
    })
}

/// The addresses of blocks, and of thread-local variables in a program.
fn thread_address<'g>(step: &Step<'g>) -> Option<Value<'g>> {
    let pointer = step.result_ty(0);
    let word = || Ty::scalar(pointer.bits());
    let sum = |x: Value<'g>, y: Value<'g>| {
        let total = step.apply(Add, word(), &[x.cast(word()), y.cast(word())]);
        total.cast(pointer)
    };
    let has_flag = |index: usize, flag: &str| step.has_target_flag(index, flag);
    // The linker splits an offset into twelve signed bits, and the rest.
    let low_part = |index: usize| {
        let offset = step.thread_offset(step.symbol(index), word());
        step.apply(Sext, word(), &[offset.slice(0, Ty::scalar(12))])
    };
    Some(match step.name() {
        "PseudoLLA" => step.symbol_address(step.symbol(0), pointer),
        "PseudoLA_TLS_IE" => step.thread_offset(step.symbol(0), pointer),
        "LUI" if has_flag(0, "riscv-tprel-hi") => {
            let offset = step.thread_offset(step.symbol(0), word());
            let high_part = step.apply(Sub, word(), &[offset, low_part(0)]);
            high_part.cast(pointer)
        }
        "ADDI" if has_flag(1, "riscv-tprel-lo") => sum(step.arg(0), low_part(1)),
        "PseudoAddTPRel" | "ADD" if reads_thread_pointer(step) => {
            sum(step.arg(0), step.thread_pointer(pointer))
        }
        "llvm.thread.pointer" => step.read_register("x4", pointer),
        "llvm.threadlocal.address" => step.arg(0),
        _ => return None,
    })
}

fn reads_thread_pointer(step: &Step) -> bool {
    matches!(step.operands(), [_, Operand::Physical(name, _), ..] if name.as_str() == "x4")
}

/// The instructions that read and write `fcsr`, and the generic ones that they stand for. False for any other.
fn environment(step: &Step) -> bool {
    let mode = || step.given_state("frm", MODE);
    let flags = || step.given_state("fflags", FLAGS);
    let give = |value| step.set_result(0, step.apply(Zext, step.result_ty(0), &[value]));
    let set = |name: &str, value| {
        // The state must have its first value before it gets another.
        mode();
        flags();
        step.set_state(name, value);
    };
    match step.name() {
        "ReadFRM" => give(mode()),
        "WriteFRM" => set("frm", operand_or_zero(step).slice(0, MODE)),
        "ReadFCSR" | "G_GET_FPENV" | "G_GET_FPMODE" => {
            give(step.concat(Ty::S8, &[flags(), mode()]));
        }
        "WriteFCSR" | "G_SET_FPENV" | "G_RESET_FPENV" => {
            let register = operand_or_zero(step);
            set("fflags", register.slice(0, FLAGS));
            set("frm", register.slice(FLAGS.bits(), MODE));
        }
        "G_SET_FPMODE" | "G_RESET_FPMODE" => {
            set("frm", operand_or_zero(step).slice(FLAGS.bits(), MODE));
        }
        "G_GET_ROUNDING" if has_floats(step) => give(translated(step, mode(), ROUNDING_MODES)),
        "G_GET_ROUNDING" => give(step.constant(MODE, 1)),
        "G_SET_ROUNDING" => {
            let from_c = ROUNDING_MODES.map(|(hardware, c)| (c, hardware));
            set("frm", translated(step, step.arg(0), from_c));
        }
        _ => return false,
    }
    true
}

/// Only rules that know the feature can say that the processor has no floats.
fn has_floats(step: &Step) -> bool {
    step.subtarget()
        .is_none_or(|it| it.feature("f").unwrap_or(true))
}

/// The first operand, where `x0` and none at all are zero.
fn operand_or_zero<'g>(step: &Step<'g>) -> Value<'g> {
    match step.operands().first() {
        Some(Operand::Physical(name, _)) if name.as_str() == "x0" => step.constant(Ty::S8, 0),
        Some(_) => step.arg(0),
        None => step.constant(Ty::S8, 0),
    }
}

/// The second number of the row whose first is `mode`. No other mode may be in use.
fn translated<'g>(step: &Step<'g>, mode: Value<'g>, rows: [(u64, u64); 5]) -> Value<'g> {
    let is_known = step.test(Predicate::Ult, mode, rows.len() as u64);
    step.require(is_known, "uses a rounding mode that does not exist");
    step.look_up(mode, MODE, rows)
}

/// Reading a counter is an effect, whose result is arbitrary. False for any other instruction.
fn counter(step: &Step) -> bool {
    let number = match step.name() {
        "G_READCYCLECOUNTER" => CYCLES,
        "G_READSTEADYCOUNTER" => TIME,
        "CSRRS" if matches!(step.immediate(0), CYCLES | TIME) => step.immediate(0),
        "ReadCounterWide" if step.immediate(1) == step.immediate(0) + UPPER_HALF => {
            step.immediate(0)
        }
        _ => return false,
    };
    let effect = format!("a read of the counter {number:#x}");
    let count = step.observe(&effect, &[], &[Ty::S64])[0];
    step.set_result(0, count);
    if step.name() == "ReadCounterWide" {
        step.set_result(1, count.slice(32, Ty::S32));
    }
    true
}
