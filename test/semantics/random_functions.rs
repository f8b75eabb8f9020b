//! Random well-typed functions with branches and loops must keep their meaning. proptest shrinks one that does not.

use gmir::internal::mir::{
    Function, FunctionBuilder, MemData, MemFlags, Module, Predicate, Reg, Ty,
};
use gmir::internal::text::{Style, print_function};
use gmir::mir::Opcode::{self, *};
use gmir::semantics::{Validator, Verdict};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::support::amdgpu;

/// Each step makes a new value of the last one and of an earlier one, which the number picks.
#[derive(Clone, Debug)]
enum Step {
    Binary(Opcode, usize),
    Unary(Opcode),
    WithConstant(Opcode, i64),
    Choose(Predicate, usize),
    /// To another lane width, and back.
    Through(u32, Opcode),
    If(Vec<Step>),
    Repeat(i64, Vec<Step>),
}

fn step() -> impl Strategy<Value = Step> {
    let binary = select(
        &[
            Add, Sub, Mul, And, Or, Xor, Smin, Umax, Umulh, Smulh, Saddsat, Usubsat, Abds,
            Uavgceil, Rotl,
        ][..],
    );
    let leaf = prop_oneof![
        (binary.clone(), 0..8usize).prop_map(|(opcode, other)| Step::Binary(opcode, other)),
        select(&[Abs, Ctpop, Ctlz, Cttz, Bitreverse, Freeze][..]).prop_map(Step::Unary),
        (
            prop_oneof![binary, select(&[Shl, Lshr, Ashr, Udiv, Srem][..])],
            prop_oneof![-2..40i64, any::<i64>()]
        )
            .prop_map(|(opcode, value)| Step::WithConstant(opcode, value)),
        (select(&Predicate::INTEGER[..]), 0..8usize)
            .prop_map(|(predicate, other)| Step::Choose(predicate, other)),
        (1..80u32, select(&[Sext, Zext][..]))
            .prop_map(|(bits, extension)| Step::Through(bits, extension)),
    ];
    leaf.prop_recursive(2, 16, 4, |inner| {
        let steps = prop::collection::vec(inner, 1..4);
        prop_oneof![
            steps.clone().prop_map(Step::If),
            (1..4i64, steps).prop_map(|(trips, steps)| Step::Repeat(trips, steps))
        ]
    })
}

fn emit(b: &mut FunctionBuilder, ty: Ty, mut values: Vec<Reg>, steps: &[Step]) -> Reg {
    for step in steps {
        let x = values[values.len() - 1];
        let other = |index: usize| values[index % values.len()];
        let value = match *step {
            Step::Binary(opcode, index) => b.op(opcode, ty, &[x, other(index)]),
            Step::Unary(opcode) => b.op(opcode, ty, &[x]),
            Step::WithConstant(opcode, value) => {
                let lane = b.constant(
                    ty.lane(),
                    if matches!(opcode, Shl | Lshr | Ashr) {
                        value.rem_euclid(ty.lane_bits().into())
                    } else {
                        value
                    },
                );
                let constant = if ty.is_vector() {
                    b.op(BuildVector, ty, &vec![lane; ty.lanes() as usize])
                } else {
                    lane
                };
                b.op(opcode, ty, &[x, constant])
            }
            Step::Choose(predicate, index) => {
                let holds = b.compare(predicate, x, other(index));
                b.op(Select, ty, &[holds, other(index + 1), x])
            }
            Step::Through(bits, _) if bits == ty.lane_bits() => x,
            Step::Through(bits, extension) => {
                let [there, back] = if bits < ty.lane_bits() {
                    [Trunc, extension]
                } else {
                    [extension, Trunc]
                };
                let resized = b.op(there, ty.with_lane_bits(bits), &[x]);
                let squared = b.op(Mul, ty.with_lane_bits(bits), &[resized, resized]);
                b.op(back, ty, &[squared])
            }
            Step::If(ref inner) => {
                let before = b.current_block();
                let then = b.add_block();
                let join = b.add_block();
                let lane = if ty.is_vector() {
                    b.op(VecreduceXor, ty.lane(), &[x])
                } else {
                    x
                };
                let zero = b.constant(ty.lane(), 0);
                let is_negative = b.compare(Predicate::Slt, lane, zero);
                b.branch(is_negative, then, join);
                b.switch_to(then);
                let changed = emit(b, ty, values.clone(), inner);
                let last = b.current_block();
                b.jump(join);
                b.switch_to(join);
                b.phi(ty, &[(x, before), (changed, last)])
            }
            Step::Repeat(trips, ref inner) => {
                let before = b.current_block();
                let head = b.add_block();
                let exit = b.add_block();
                let [zero, one, last] = [0, 1, trips].map(|value| b.constant(Ty::S32, value));
                b.jump(head);
                b.switch_to(head);
                let [value, count] =
                    [(ty, x), (Ty::S32, zero)].map(|(ty, first)| b.phi(ty, &[(first, before)]));
                let next = emit(b, ty, [&values[..], &[value]].concat(), inner);
                let counted = b.op(Add, Ty::S32, &[count, one]);
                [(value, next), (count, counted)]
                    .into_iter()
                    .for_each(|(phi, later)| b.add_incoming(phi, later, b.current_block()));
                let goes_on = b.compare(Predicate::Ult, counted, last);
                b.branch(goes_on, head, exit);
                b.switch_to(exit);
                next
            }
        };
        values.push(value);
    }
    values[values.len() - 1]
}

fn build(ty: Ty, align: u64, steps: &[Step]) -> Function {
    let mut function = Function::new("random");
    let mut b = FunctionBuilder::new(&mut function);
    let pointers =
        ["sgpr0_sgpr1", "sgpr2_sgpr3"].map(|name| b.read_register(name, Ty::pointer(1, 64)));
    // Whole bytes are loaded, so that every bit is defined.
    let kept = ty.with_lane_bits(ty.lane_bits().next_multiple_of(8));
    let inputs = pointers.map(|pointer| {
        let loaded = b.load(kept, pointer, MemData::new(MemFlags::LOAD, kept, align, 1));
        if kept == ty {
            loaded
        } else {
            b.op(Trunc, ty, &[loaded])
        }
    });
    let result = emit(&mut b, ty, inputs.to_vec(), steps);
    b.store(
        result,
        pointers[0],
        MemData::new(MemFlags::STORE, ty, align, 1),
    );
    b.op_many(gmir::mir::InstData::new(Trap), [], &[] as &[Reg]);
    function
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn keep_their_meaning(
        (bits, lanes, align) in (prop_oneof![1..140u32, select(&[8u32, 16, 32, 64][..])], prop_oneof![Just(1), 2..6u32], 0..4u32),
        cpu in select(&["tahiti", "bonaire", "fiji", "gfx900"][..]),
        combines in any::<bool>(),
        steps in prop::collection::vec(step(), 1..6),
    ) {
        let passes = ["legalizer", "postlegalizer-combiner", "amdgpu-valu-combiner"];
        let pipeline = if combines { amdgpu(cpu).with_passes(&[&["prelegalizer-combiner"], &passes[..]].concat()).unwrap() } else { amdgpu(cpu) };
        let module = Module::default();
        let before = build(Ty::vector(lanes, Ty::scalar(bits)), 1 << align, &steps);
        before.verify().unwrap();
        let mut after = before.clone();
        pipeline.worker().run(&module, &mut after).unwrap();
        after.verify().unwrap();
        let verdict = Validator::new(pipeline.semantics()).with_subtarget(pipeline.subtarget()).with_trials(24).check(&module, &before, &after);
        prop_assert!(!matches!(verdict, Verdict::Differs(_)), "{verdict}\n{}", print_function(&before, Style::Simplified));
    }
}
