//! Asks the built-in SAT solver, one fault at a time, so that what it learns from one serves the next.

use std::cell::Cell;
use std::time::Instant;

use batsat::{BasicCallbacks, BasicSolver, Lit, SolverInterface, SolverOpts, lbool};

use super::circuit::{Circuit, FALSE, Gate, Wire};
use super::unfold::Problem;
use super::{Answer, OUT_OF_TIME};
use crate::semantics::term::{Term, Words, word_count};

const TOO_LARGE: &str = "the formula is too large";

struct Clauses {
    solver: BasicSolver,
    /// By gate, for those that the solver knows.
    literals: Vec<Option<Lit>>,
}

pub(super) fn solve(problem: &Problem, wanted: &[Term], deadline: Instant, steps: u64) -> Answer {
    let mut circuit = Circuit::new();
    let mut wire = |term: Term| circuit.build(term).map(|wires| wires[0]).ok_or(TOO_LARGE);
    let mut faults = problem
        .faults
        .iter()
        .map(|&fault| wire(fault))
        .collect::<Result<Vec<Wire>, _>>()?;
    let premise = wire(problem.premise)?;
    faults.retain(|&fault| fault != FALSE);

    let mut callbacks = BasicCallbacks::new();
    // The solver asks before each decision, and a decision costs more in a larger circuit.
    let decisions_left = Cell::new(steps / (circuit.gates.len() as u64).isqrt());
    callbacks.set_stop(move || {
        decisions_left.set(decisions_left.get().saturating_sub(1));
        decisions_left.get() == 0 || Instant::now() > deadline
    });
    let mut clauses = Clauses {
        solver: BasicSolver::new(SolverOpts::default(), callbacks),
        literals: Vec::new(),
    };
    let premise = clauses.literal(&circuit, premise);
    clauses.add(&[premise]);
    for fault in faults {
        let fault = clauses.literal(&circuit, fault);
        match clauses.solver.solve_limited(&[fault]) {
            answer if answer == lbool::FALSE => clauses.add(&[!fault]),
            answer if answer == lbool::TRUE => {
                return clauses
                    .model(&mut circuit, wanted)
                    .map(Some)
                    .ok_or_else(|| TOO_LARGE.into());
            }
            _ => return Err(OUT_OF_TIME.into()),
        }
    }
    Ok(None)
}

impl Clauses {
    fn add(&mut self, clause: &[Lit]) {
        self.solver.add_clause_reuse(&mut clause.to_vec());
    }

    fn known(&self, wire: Wire) -> Option<Lit> {
        self.literals[wire as usize / 2]
            .map(|literal| if wire & 1 == 1 { !literal } else { literal })
    }

    /// Tells the solver of the gates behind `wire`.
    fn literal(&mut self, circuit: &Circuit, wire: Wire) -> Lit {
        self.literals.resize(circuit.gates.len(), None);
        let mut stack = vec![wire];
        while let Some(&top) = stack.last() {
            let index = top as usize / 2;
            let gate = circuit.gates[top as usize / 2];
            let inputs = if let Gate::And(a, b) | Gate::Xor(a, b) = gate {
                Some([a, b])
            } else {
                None
            };
            if let Some(unknown) = inputs
                .into_iter()
                .flatten()
                .find(|&input| self.known(input).is_none())
            {
                stack.push(unknown);
                continue;
            }
            stack.pop();
            if self.literals[index].is_some() {
                continue;
            }
            let out = Lit::new(self.solver.new_var_default(), true);
            self.literals[index] = Some(out);
            match (
                gate,
                inputs.and_then(|[a, b]| self.known(a).zip(self.known(b))),
            ) {
                (Gate::And(..), Some((a, b))) => [&[!out, a][..], &[!out, b], &[out, !a, !b]]
                    .iter()
                    .for_each(|clause| self.add(clause)),
                (_, Some((a, b))) => [[!out, a, b], [!out, !a, !b], [out, !a, b], [out, a, !b]]
                    .iter()
                    .for_each(|clause| self.add(clause)),
                _ if index == 0 => self.add(&[!out]),
                _ => {}
            }
        }
        self.known(wire)
            .expect("the loop ends once the wire is known")
    }

    /// Free wires that the solver was never told of are false.
    fn model(&self, circuit: &mut Circuit, wanted: &[Term]) -> Option<Vec<Words>> {
        let wires = wanted
            .iter()
            .map(|&term| circuit.build(term).map(<[Wire]>::to_vec))
            .collect::<Option<Vec<_>>>()?;
        let mut values: Vec<bool> = Vec::with_capacity(circuit.gates.len());
        let value = |values: &[bool], wire: Wire| values[wire as usize / 2] != (wire & 1 == 1);
        for (index, &gate) in circuit.gates.iter().enumerate() {
            values.push(match gate {
                Gate::Free => self
                    .literals
                    .get(index)
                    .copied()
                    .flatten()
                    .is_some_and(|literal| self.solver.value_lit(literal) == lbool::TRUE),
                Gate::And(a, b) => value(&values, a) && value(&values, b),
                Gate::Xor(a, b) => value(&values, a) != value(&values, b),
            });
        }
        let number = |wires: &Vec<Wire>| {
            let mut words = Words::from_elem(0, word_count(wires.len() as u32));
            wires.iter().enumerate().for_each(|(bit, &wire)| {
                words[bit / 64] |= u64::from(value(&values, wire)) << (bit % 64)
            });
            words
        };
        Some(wires.iter().map(number).collect())
    }
}
