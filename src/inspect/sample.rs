//! Writes a function that holds one instruction, for any case.
//!
//! Its arguments arrive and its results leave as whole words or pointers, so that nothing but the instruction itself
//! asks anything unusual of the tables.

use super::body::Body;
use super::cases::{Case, is_atomic_update};
use super::variations::Variation;
use crate::legalize::{Refusal, Workspace};
use crate::mir::{Function, Opcode, Ty};
use crate::pipeline::Pipeline;
use crate::rules::Subtarget;
use crate::semantics::Semantics;
use crate::text::parse;

/// Where a sample's values come from and go to.
#[derive(Clone, Copy)]
pub(super) enum Ports<'a> {
    /// Physical registers with made-up names, which only gmir takes.
    Registers,
    /// Volatile accesses to a stack slot, which llc takes on any target. This is the type of its address.
    Stack(Ty),
    /// The registers of a target with lanes. The inputs are uniform if so marked, and the results never.
    Lanes(&'a dyn Semantics, bool),
}

/// A `.mir` document with one function, `sample`.
pub(super) fn function(case: &Case, variation: &Variation, word: Ty, ports: Ports) -> String {
    let mut writer = Writer {
        word,
        ports,
        body: Body::default(),
        physical: 0,
    };
    let mut header = "";
    if let Ports::Stack(pointer) = ports {
        header = "tracksRegLiveness: true\nstack:\n  - { id: 0, size: 64, alignment: 16 }\n";
        writer.body.one(pointer, "G_FRAME_INDEX %stack.0");
    }
    match case.opcode {
        Opcode::Phi => writer.phi(case.main),
        Opcode::Brcond => writer.branch(),
        _ => writer.instruction(case, variation),
    }
    writer.body.into_document(header)
}

/// The function of `text` after the legalizer, and how that ended; `None` if it cannot be read.
pub(super) fn legalize(
    pipeline: &Pipeline,
    subtarget: &Subtarget,
    workspace: &mut Workspace,
    text: &str,
) -> Option<(Function, Result<(), Refusal>)> {
    let mut file = parse(text, subtarget).ok()?;
    let mut function = file.functions.pop()?;
    let legalizer = pipeline.legalizer();
    let outcome = legalizer.legalize(workspace, subtarget, &file.module, &mut function);
    Some((function, outcome))
}

/// The register with the stack slot's address, which is the first.
const SLOT: &str = "%0";

struct Writer<'a> {
    word: Ty,
    ports: Ports<'a>,
    body: Body,
    /// How many physical registers have been used.
    physical: usize,
}

/// How a value that is not one word or pointer is put together.
struct Parts {
    count: usize,
    part: Ty,
    /// The type that the parts make, which may be wider than the value.
    whole: Ty,
}

impl Writer<'_> {
    fn instruction(&mut self, case: &Case, variation: &Variation) {
        use Opcode::*;
        let opcode = case.opcode;
        let types = case.query.types;
        let (mut def_count, mut arg_count) = opcode.min_operands();
        match opcode {
            UnmergeValues => def_count = (types[1].bits() / types[0].bits()) as usize,
            MergeValues | ConcatVectors => arg_count = (types[0].bits() / types[1].bits()) as usize,
            BuildVector | BuildVectorTrunc => arg_count = types[0].lanes() as usize,
            _ => {}
        }
        let type_of = |slot| case.type_in(slot);
        let last_register = (0..arg_count).rfind(|&at| type_of(opcode.arg_slot(at)).is_some());
        let mut args = Vec::new();
        for at in 0..arg_count {
            match (type_of(opcode.arg_slot(at)), variation.constant) {
                (Some(ty), Some(value)) if last_register == Some(at) => {
                    args.push(self.constant(ty, value));
                }
                (Some(ty), _) => args.push(self.argument(ty)),
                (None, _) => args.extend(variation.operand.clone()),
            }
        }
        let slots = (0..def_count).map(|at| opcode.def_slot(at));
        let results: Vec<Ty> = slots.filter_map(type_of).collect();
        let name = format!("{} {}", variation.flags, opcode.name());
        let operation = format!("{name} {}{}", args.join(", "), access(case, variation));
        let defs = self.body.define(&results, &operation);
        for (def, ty) in defs.into_iter().zip(results) {
            self.result(def, ty);
        }
    }

    fn phi(&mut self, ty: Ty) {
        let first = self.argument(ty);
        let second = self.argument(ty);
        self.branch();
        let value = self
            .body
            .one(ty, &format!("G_PHI {first}, %bb.0, {second}, %bb.1"));
        self.result(value, ty);
    }

    /// Ends in the block where both ways meet.
    fn branch(&mut self) {
        let condition = self.argument(Ty::S1);
        self.body
            .define(&[], &format!("G_BRCOND {condition}, %bb.2"));
        self.body.define(&[], "G_BR %bb.1");
        self.body.start_block(1);
        let value = self.argument(self.word);
        self.result(value, self.word);
        self.body.start_block(2);
    }

    /// The low bits of `value`, in each lane.
    fn constant(&mut self, ty: Ty, value: i64) -> String {
        let bits = ty.lane_bits();
        let unused = i64::BITS.saturating_sub(bits);
        let value = (value << unused) >> unused;
        self.body.splat(ty, &format!("G_CONSTANT i{bits} {value}"))
    }

    fn argument(&mut self, ty: Ty) -> String {
        if ty == self.word || ty.is_pointer() {
            let source = match self.ports {
                Ports::Registers => format!("COPY {}", self.next_physical()),
                Ports::Lanes(target, is_uniform) => {
                    format!("COPY {}", self.next_of(target, ty, is_uniform))
                }
                Ports::Stack(slot) => format!("G_LOAD {SLOT}{}", slot_access("load", ty, slot)),
            };
            return self.body.one(ty, &source);
        }
        let Parts { count, part, whole } = self.parts(ty);
        if whole != ty {
            let source = self.argument(whole);
            return self.body.one(ty, &format!("G_TRUNC {source}"));
        }
        let parts: Vec<String> = (0..count).map(|_| self.argument(part)).collect();
        let opcode = if ty.is_vector() {
            "G_BUILD_VECTOR"
        } else {
            "G_MERGE_VALUES"
        };
        self.body.one(ty, &format!("{opcode} {}", parts.join(", ")))
    }

    fn result(&mut self, value: String, ty: Ty) {
        if ty == self.word || ty.is_pointer() {
            let sink = match self.ports {
                Ports::Registers => format!("{} = COPY {value}", self.next_physical()),
                Ports::Lanes(target, _) => {
                    format!("{} = COPY {value}", self.next_of(target, ty, false))
                }
                Ports::Stack(slot) => {
                    format!("G_STORE {value}, {SLOT}{}", slot_access("store", ty, slot))
                }
            };
            self.body.define(&[], &sink);
            return;
        }
        let Parts { count, part, whole } = self.parts(ty);
        if whole != ty {
            let wider = self.body.one(whole, &format!("G_ANYEXT {value}"));
            return self.result(wider, whole);
        }
        for value in self
            .body
            .define(&vec![part; count], &format!("G_UNMERGE_VALUES {value}"))
        {
            self.result(value, part);
        }
    }

    fn parts(&self, ty: Ty) -> Parts {
        if ty.is_vector() {
            return Parts {
                count: ty.lanes() as usize,
                part: ty.lane(),
                whole: ty,
            };
        }
        let words = ty.bits().div_ceil(self.word.bits());
        Parts {
            count: words as usize,
            part: self.word,
            whole: Ty::scalar(words * self.word.bits()),
        }
    }

    fn next_physical(&mut self) -> String {
        self.physical += 1;
        format!("$r{}", self.physical)
    }

    fn next_of(&mut self, target: &dyn Semantics, ty: Ty, is_uniform: bool) -> String {
        /// Then the inputs repeat, as a machine has few uniform registers.
        const MOST_UNIFORM: usize = 44;
        let first = if is_uniform {
            self.physical % MOST_UNIFORM
        } else {
            self.physical
        };
        // The next one stays aligned for a pair.
        self.physical += ty.bits().div_ceil(self.word.bits()).next_multiple_of(2) as usize;
        format!("${}", target.input_register(first as u32, ty, is_uniform))
    }
}

fn slot_access(kind: &str, ty: Ty, slot: Ty) -> String {
    let space = slot.space();
    format!(" :: (volatile {kind} ({ty}), align 16, addrspace {space})")
}

/// The memory operand with its `::`, or nothing.
fn access(case: &Case, variation: &Variation) -> String {
    let query = case.query;
    let space = match query.types.iter().rfind(|ty| ty.is_pointer()) {
        Some(pointer) if !query.mem_type.is_none() => pointer.space(),
        _ => return String::new(),
    };
    let mut kind = match case.opcode {
        opcode if is_atomic_update(opcode) => "load store".to_owned(),
        Opcode::Store => "store".to_owned(),
        _ => "load".to_owned(),
    };
    if query.atomic {
        kind.extend([" ", variation.ordering.unwrap_or("monotonic")]);
    }
    // An exchange has a second ordering, for when it fails.
    if let Opcode::AtomicCmpxchg | Opcode::AtomicCmpxchgWithSuccess = case.opcode {
        kind += " monotonic";
    }
    let size = query.mem_type;
    let align = query.mem_align;
    format!(" :: ({kind} ({size}), align {align}, addrspace {space})")
}
