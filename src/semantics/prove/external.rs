//! Asks an installed SMT solver, in the theory of bit-vectors with uninterpreted functions.

use std::io;
use std::time::Duration;

use easy_smt::{Context, ContextBuilder, Response, SExpr};
use hashbrown::HashMap;
use itertools::Itertools;
use num_bigint::BigUint;

use super::unfold::Problem;
use super::{Answer, OUT_OF_TIME};
use crate::semantics::term::{Op, Term, Words, big, word_count, write_big};

pub(super) fn solve(
    program: &str,
    problem: &Problem,
    wanted: &[Term],
    limit: Duration,
) -> io::Result<Answer> {
    let milliseconds = limit.as_millis().max(1);
    let arguments = match program.contains("cvc") {
        true => vec![
            "--lang=smt2".to_owned(),
            "--produce-models".to_owned(),
            format!("--tlimit-per={milliseconds}"),
        ],
        false => vec![
            "-smt2".to_owned(),
            "-in".to_owned(),
            format!("-t:{milliseconds}"),
        ],
    };
    let mut smt = ContextBuilder::new()
        .solver(program)
        .solver_args(arguments)
        .build()?;
    smt.set_logic("QF_UFBV")?;
    let graph = problem.premise.graph;
    let goal = problem.premise & graph.any(problem.faults.iter().copied());
    let mut functions = HashMap::new();
    for id in graph.cone(wanted.iter().chain([&goal]).map(|term| term.id), |_| true) {
        let term = graph.term(id);
        let args: Vec<Term> = graph.arg_terms(id).collect();
        let sort = |smt: &Context, term: &Term| smt.bit_vec_sort(smt.numeral(term.width));
        let function = if let Op::Call(call) = term.op {
            let key = (
                graph.callee(call),
                term.width,
                args.iter().map(|arg| arg.width).collect::<Vec<_>>(),
            );
            if !functions.contains_key(&key) {
                smt.declare_fun(
                    format!("f{id}"),
                    args.iter().map(|arg| sort(&smt, arg)).collect(),
                    sort(&smt, &term),
                )?;
            }
            *functions.entry(key).or_insert(id)
        } else {
            0
        };
        match formula(term, &args, function) {
            Some(text) => smt.define_const(format!("t{id}"), sort(&smt, &term), smt.atom(text))?,
            None => smt.declare_const(format!("t{id}"), sort(&smt, &term))?,
        };
    }
    smt.assert(smt.atom(format!("(= t{} #b1)", goal.id)))?;
    Ok(match smt.check()? {
        Response::Unsat => Ok(None),
        Response::Unknown => Err(OUT_OF_TIME.into()),
        Response::Sat if wanted.is_empty() => Ok(Some(Vec::new())),
        Response::Sat => {
            let values = smt.get_value(
                wanted
                    .iter()
                    .map(|term| smt.atom(format!("t{}", term.id)))
                    .collect(),
            )?;
            Ok(Some(
                values
                    .into_iter()
                    .zip(wanted)
                    .map(|((_, value), term)| words(&smt, value, term.width))
                    .collect(),
            ))
        }
    })
}

/// `None` for an input. `function` numbers the function that a call applies.
fn formula(term: Term, args: &[Term], function: u32) -> Option<String> {
    let names: Vec<String> = args.iter().map(|arg| format!("t{}", arg.id)).collect();
    let all = names.join(" ");
    let width = term.width;
    let bit = |index: u32| format!("((_ extract {index} {index}) {all})");
    let number = |value: u32| format!("(_ bv{value} {width})");
    Some(match term.op {
        Op::Input(_) | Op::Slot(_) => return None,
        Op::Small(_) | Op::Ones | Op::Large(_) => format!("(_ bv{} {width})", big(&term.words()?)),
        Op::Ctlz if width == 1 => format!("(bvnot {all})"),
        Op::Ctpop | Op::Reverse if width == 1 => all,
        Op::Eq => format!("(ite (= {all}) #b1 #b0)"),
        Op::Ult => format!("(ite (bvult {all}) #b1 #b0)"),
        Op::Ite => format!("(ite (= {} #b1) {} {})", names[0], names[1], names[2]),
        Op::Concat => format!("(concat {} {})", names[1], names[0]),
        Op::Reverse => format!("(concat {})", (0..width).map(bit).join(" ")),
        Op::Ctpop => {
            let widened = |at| format!("((_ zero_extend {}) {})", width - 1, bit(at));
            format!("(bvadd {})", (0..width).map(widened).join(" "))
        }
        Op::Ctlz => (0..width).fold(number(width), |below, at| {
            format!(
                "(ite (= {} #b1) {} {below})",
                bit(at),
                number(width - 1 - at)
            )
        }),
        Op::Call(_) => format!("(f{function} {all})"),
        Op::Extract(offset) => format!("((_ extract {} {offset}) {all})", offset + width - 1),
        Op::Sext => format!("((_ sign_extend {}) {all})", width - args[0].width),
        op => format!("(bv{op:?} {all})").to_lowercase(),
    })
}

/// Solvers write `#x1f` or `#b11111`.
fn words(smt: &Context, value: SExpr, width: u32) -> Words {
    let text = smt.display(value).to_string();
    let radix = if text.starts_with("#x") { 16 } else { 2 };
    let mut words = Words::from_elem(0, word_count(width));
    write_big(
        &BigUint::parse_bytes(text.get(2..).unwrap_or("").as_bytes(), radix).unwrap_or_default(),
        &mut words,
    );
    words
}
