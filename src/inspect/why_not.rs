//! `gmir explain --why-not`: the instructions that came closest to a combiner's rule, and what stood in the way.

use std::fmt::Write;

use super::wording::count;
use crate::combine::Rewrites;
use crate::combine::why_not::{Doubted, Obstacles, root_name};
use crate::ledger::Agent;
use crate::mir::{Function, Module};
use crate::pipeline::{Error, Pipeline};
use crate::text::Diagnostic;

/// Instructions that are shown, unless a line is asked for.
const SHOWN: usize = 5;

/// One instruction at which the rule did not fire.
struct Miss {
    obstacles: Obstacles,
    heading: String,
}

/// Runs the passes on each of `functions`, and reports on the rule `name`. With a `line`, only on the instruction there.
pub fn why_not(
    pipeline: &Pipeline,
    module: &Module,
    functions: &[Function],
    name: &str,
    line: Option<usize>,
) -> Result<String, Error> {
    let rewrites = Rewrites::parse(pipeline.rules())?;
    let rows = Vec::from_iter(rewrites.rules().iter().filter(|rule| rule.name == name));
    let Some(rule) = rows.first() else {
        let known = rewrites.rules().iter().map(|rule| &*rule.name);
        let error = Diagnostic::new(format!("no combiner has a rule `{name}`"));
        return Err(Error::Setup(error.suggesting(name, known)));
    };
    let mut text = format!(
        "`{name}` [{}]",
        rule.span.location(pipeline.rules().files())
    );
    let passes = Vec::from_iter(rule.passes.iter().map(|it| it.as_str()));
    let runs_it = |path: &str| path.split('/').any(|part| passes.contains(&part));
    if !pipeline.pass_names().any(runs_it) {
        return Ok(format!(
            "{text} is for {}, which does not run\n",
            passes.join(" and ")
        ));
    }

    let mut fired = 0;
    let mut misses = Vec::new();
    let mut notes = String::new();
    for function in functions {
        let outcome = examine(pipeline, module, function, name, line, &mut misses);
        match outcome {
            Ok(times) => fired += times,
            Err(Error::Refused(refusal)) => {
                _ = writeln!(
                    notes,
                    "`{}` is refused: {}",
                    function.name(),
                    refusal.message
                )
            }
            Err(error) => return Err(error),
        }
        let declared = module.function(function.name());
        if declared.is_some_and(|it| it.attribute("optnone").is_some()) {
            _ = writeln!(
                notes,
                "`{}` is `optnone`, so no combiner sees it",
                function.name()
            );
        }
    }
    _ = writeln!(text, " fired {}", count(fired, "time"));
    if misses.is_empty() && fired == 0 {
        let mut roots = Vec::from_iter(
            rows.iter()
                .map(|it| format!("`{}`", root_name(&it.pattern))),
        );
        roots.dedup();
        _ = writeln!(text, "its passes saw no {}", roots.join(" or "));
    }
    misses.sort_by_key(|miss| miss.obstacles.distance());
    let shown = if line.is_some() { misses.len() } else { SHOWN };
    for miss in misses.iter().take(shown) {
        _ = writeln!(text, "  {}", miss.heading);
        for reason in &miss.obstacles.reasons {
            _ = writeln!(text, "    {reason}");
        }
    }
    if misses.len() > shown {
        _ = writeln!(
            text,
            "  and {} that came no closer",
            count(misses.len() - shown, "more instruction")
        );
    }
    Ok(text + &notes)
}

/// Adds to `misses`, and returns how often the rule fired.
fn examine(
    pipeline: &Pipeline,
    module: &Module,
    input: &Function,
    name: &str,
    line: Option<usize>,
    misses: &mut Vec<Miss>,
) -> Result<usize, Error> {
    let mut worker = pipeline.worker();
    worker.record_firings();
    worker.combining.doubted = Some(Doubted {
        name: name.to_owned(),
        attempts: Vec::new(),
    });
    let outcome = worker.run(module, &mut input.clone());
    let attempts = worker.combining.doubted.take().unwrap_or_default().attempts;
    let line_of = |origin| {
        Diagnostic::at_inst(input, origin, "")
            .location
            .map(|it| it.line)
    };
    let is_wanted = |origin: Option<_>| line.is_none() || origin.and_then(line_of) == line;
    let is_rewrite = |agent| matches!(agent, Agent::Rewrite(_) | Agent::Folding);
    let firings = Vec::from_iter(
        worker
            .firings()
            .filter(|it| is_rewrite(it.entry.agent) && is_wanted(it.origin())),
    );
    let mut seen = hashbrown::HashSet::new();
    for mut attempt in attempts.into_iter().filter(|it| is_wanted(it.origin)) {
        if attempt.obstacles.reasons.is_empty() {
            let there = || {
                firings
                    .iter()
                    .filter(|it| it.entry.place == attempt.pass && it.origin() == attempt.origin)
            };
            if there().any(|it| it.name() == name) {
                continue;
            }
            attempt.obstacles.reasons.push(match there().next() {
                Some(other) => format!("it matches, but {other} went first"),
                None => "it matches, but the rule is turned off, or a limit on rewrites is reached"
                    .to_owned(),
            });
        }
        // A later pass may find all as an earlier one did.
        if !seen.insert((attempt.origin, attempt.obstacles.reasons.clone())) {
            continue;
        }
        let place = attempt
            .origin
            .and_then(line_of)
            .map(|line| format!(", line {line}"));
        let pass = pipeline.pass_names().nth(attempt.pass).unwrap_or_default();
        misses.push(Miss {
            heading: format!(
                "{}{}, in {pass}: {}",
                input.name(),
                place.unwrap_or_default(),
                attempt.text
            ),
            obstacles: attempt.obstacles,
        });
    }
    outcome?;
    Ok(firings.iter().filter(|it| it.name() == name).count())
}
