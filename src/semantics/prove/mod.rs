//! Proofs for loop-free functions.
//!
//! Both programs are unfolded into formulas of their inputs, and a solver is asked for inputs on which the first is
//! defined and the second fails to refine it. Float arithmetic and opaque functions are left uninterpreted. That can
//! only add behaviours, so "no such inputs" is a proof; inputs that it finds count only once the interpreter agrees.

mod circuit;
mod embedded;
mod external;
mod unfold;

use std::time::{Duration, Instant};

use super::Value;
use super::inputs::Inputs;
use super::program::{Program, Variable};
use super::term::{Graph, Term, Words};
use unfold::Problem;

/// What proofs are asked of.
#[derive(Clone, Debug, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Solver {
    /// The SAT solver that is built in.
    #[default]
    Embedded,
    /// An installed `z3` or `cvc5`, by name or path.
    Program(String),
}

/// When a proof is given up.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    pub time: Duration,
    /// For the built-in solver: its decisions, each weighed by the size of the circuit.
    pub steps: u64,
}

pub(super) enum Proof {
    Holds,
    /// The two may differ on these inputs.
    Doubtful(Inputs),
    /// With the reason.
    Open(String),
}

/// `None` if no fault can be true together with the premise; otherwise the values then of the terms that were asked for.
type Answer = Result<Option<Vec<Words>>, String>;

const OUT_OF_TIME: &str = "the solver ran out of time";

/// Whether `is` refines `was` for all `inputs`, which are all that the two depend on. The built-in solver is asked.
pub(super) fn prove_value<'g>(
    was: Value<'g>,
    is: Value<'g>,
    inputs: &[Term<'g>],
    steps: u64,
) -> Proof {
    let problem = Problem {
        premise: was.bits.graph.bool(true),
        faults: vec![unfold::fails(was, is)],
        initial_bytes: Vec::new(),
        returned: Vec::new(),
    };
    // Only the steps limit it, so that the verdict is the same on every machine.
    let deadline = Instant::now() + Duration::from_secs(3600);
    match embedded::solve(&problem, inputs, deadline, steps) {
        Ok(None) => Proof::Holds,
        Ok(Some(values)) => Proof::Doubtful(Inputs {
            terms: inputs.iter().map(|term| term.id).zip(values).collect(),
            ..Inputs::default()
        }),
        Err(reason) => Proof::Open(reason),
    }
}

pub(super) fn prove<'g>(
    graph: &'g Graph,
    programs: [&Program<'g>; 2],
    variables: &[Variable<'g>],
    solver: &Solver,
    limit: Limit,
) -> Proof {
    let deadline = Instant::now() + limit.time;
    let given: Vec<Term> = graph.inputs().collect();
    let problem = match Problem::new(graph, programs, variables) {
        Ok(problem) if problem.faults.is_empty() => return Proof::Holds,
        Ok(problem) => problem,
        Err(reason) => return Proof::Open(reason.to_owned()),
    };
    let read = problem
        .initial_bytes
        .iter()
        .flat_map(|byte| [byte.address, byte.value]);
    let wanted: Vec<Term> = given
        .iter()
        .copied()
        .chain(read)
        .chain(problem.returned.iter().map(|result| result.1))
        .collect();
    let answer = match solver {
        Solver::Embedded => embedded::solve(&problem, &wanted, deadline, limit.steps),
        Solver::Program(program) => external::solve(program, &problem, &wanted, limit.time)
            .unwrap_or_else(|error| Err(format!("cannot run `{program}`: {error}"))),
    };
    let mut values = match answer {
        Ok(Some(values)) => values.into_iter(),
        Ok(None) => return Proof::Holds,
        Err(reason) => return Proof::Open(reason),
    };
    let terms = given.iter().map(|term| term.id).zip(&mut values).collect();
    let mut next = || values.next().map_or(0, |words| words[0]);
    let memory = problem
        .initial_bytes
        .iter()
        .map(|byte| ((byte.space, next()), next() as u8))
        .collect();
    Proof::Doubtful(Inputs {
        terms,
        lanes: Vec::new(),
        memory,
        returned: problem
            .returned
            .iter()
            .map(|&((event, index), _)| (0, event, index))
            .zip(values)
            .collect(),
    })
}
