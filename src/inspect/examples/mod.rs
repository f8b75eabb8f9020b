//! Searches for small functions on which a rewrite rule fires, and for some on which just one guard stops it.

mod candidate;

use std::fmt::Write;
use std::sync::Arc;

use fastrand::Rng;
use hashbrown::{HashMap, HashSet};

use super::subtargets::{self, Variant};
use crate::combine::{Combiner, Context, Stop, Workspace};
use crate::mir::{Editor, Flags, Function};
use crate::pipeline::{Agent, Error, Pipeline};
use crate::rules::Subtarget;
use crate::rules::rewrite::{CombinerRule, Node, Rewrites};
use crate::text::File;

const TRIES: usize = 3000;
/// How many firing examples are looked for at first. A rule that seldom fires makes do with one.
const WANTED: usize = 24;

pub(super) struct Example {
    pub text: String,
    pub file: File,
    pub output: Function,
}

#[derive(Default)]
pub(super) struct Examples {
    pub firing: Vec<Example>,
    /// The shortest, by the index of the guard; one past the last stands for the flags.
    pub stopped: HashMap<usize, Example>,
}

/// For each rewrite rule in a file whose path holds `file`, a function that it rewrites; and for each of its guards,
/// and its flags, one that it leaves alone for that reason only. A comment says so where the search found none.
pub fn examples(pipeline: &Pipeline, file: &str) -> Result<String, Error> {
    let rules = pipeline.rules();
    let rewrites = Arc::new(Rewrites::parse(rules)?);
    let others = subtargets::cpus(rules, &subtargets::triples(rules)[..1], "");
    let mut text = String::new();
    let mut seen = HashSet::new();
    for (index, rule) in rewrites.rules().iter().enumerate() {
        let path = rule.span.location(rules.files()).path;
        // The rows of one rule share its name.
        if !path.contains(file) || !seen.insert(&rule.name) {
            continue;
        }
        let own = pipeline.subtarget();
        let subtarget = suitable_subtarget(pipeline, &rewrites, rule, own, &others).unwrap_or(own);
        show_rule(
            &mut text,
            rule,
            search(pipeline, &rewrites, index, subtarget),
        );
    }
    Ok(text)
}

fn show_rule(text: &mut String, rule: &CombinerRule, mut found: Examples) {
    let name = &rule.name;
    let mut show = |suffix: &str, comment: &str, example: Option<Example>| match example {
        Some(example) => {
            let function = example
                .text
                .replacen("sample", &format!("{name}{suffix}"), 1);
            _ = write!(text, "\n# {comment}\n{function}");
        }
        None => _ = write!(text, "\n# {comment} No example was found.\n"),
    };
    let shortest = found.firing.into_iter().min_by_key(|it| it.text.len());
    show("", &format!("`{name}` fires."), shortest);
    for (index, guard) in rule.guards.iter().enumerate() {
        if !guard.is_of_subtarget {
            let suffix = format!("_guard_{}", index + 1);
            let comment = format!("It needs `{}`.", guard.text);
            show(&suffix, &comment, found.stopped.remove(&index));
        }
    }
    if has_flags(&rule.pattern) {
        let example = found.stopped.remove(&rule.guards.len());
        show("_flags", "It needs its flags.", example);
    }
}

fn has_flags(node: &Node) -> bool {
    matches!(node, Node::Operation { flags, .. } if *flags != Flags::NONE)
        || node.args().iter().any(has_flags)
}

/// One on which the rule's guards about features hold: `own` if it will do, and else the newest of `others`.
pub(super) fn suitable_subtarget<'a>(
    pipeline: &Pipeline,
    rewrites: &Rewrites,
    rule: &CombinerRule,
    own: &'a Subtarget,
    others: &'a [Variant],
) -> Option<&'a Subtarget> {
    let suits =
        |subtarget: &&Subtarget| rewrites.suits_subtarget(pipeline.rules(), rule, subtarget);
    let others = others.iter().rev().map(|variant| &variant.subtarget);
    std::iter::once(own).chain(others).find(suits)
}

/// Runs the rule at `index`, alone, on random candidates.
pub(super) fn search(
    pipeline: &Pipeline,
    rewrites: &Arc<Rewrites>,
    index: usize,
    subtarget: &Subtarget,
) -> Examples {
    let rule = &rewrites.rules()[index];
    let combiner = Combiner::of_rules(rewrites, rule.passes[0].as_str(), |other| other == index);
    let guards = rule.guards.iter().filter(|guard| !guard.is_of_subtarget);
    let ways_to_stop = guards.count() + usize::from(has_flags(&rule.pattern));
    let mut examples = Examples::default();
    let mut seen = HashSet::new();
    let mut random = Rng::with_seed(7);
    let mut workspace = Workspace::default();
    for tries in 0..TRIES {
        let wanted = if tries < TRIES / 10 { WANTED } else { 1 };
        if examples.stopped.len() >= ways_to_stop && examples.firing.len() >= wanted {
            break;
        }
        let text = candidate::write(pipeline, rewrites, rule, &mut random);
        if !seen.insert(text.clone()) {
            continue;
        }
        let Ok(file) = pipeline.parse(&text) else {
            continue;
        };
        let mut output = file.functions[0].clone();
        let uniformity = pipeline.uniformity(&output);
        let context = Context {
            legalizer: pipeline.legalizer(),
            subtarget,
            module: &file.module,
            uniformity: uniformity.as_ref(),
        };
        workspace.ledger.entries = Some(Vec::new());
        workspace.stopped = Some(Vec::new());
        let mut editor = Editor::new(&mut output);
        combiner.run(&mut workspace, context, &mut editor);
        editor.finish();
        examples.keep(Example { text, file, output }, &workspace);
    }
    examples
}

impl Examples {
    /// Keeps `example` if it adds something. `workspace` tells what the rule did with it.
    fn keep(&mut self, example: Example, workspace: &Workspace) {
        let mut entries = workspace.ledger.entries.iter().flatten();
        if entries.any(|entry| matches!(entry.agent, Agent::Rewrite(_))) {
            if self.firing.len() < 2 * WANTED {
                self.firing.push(example);
            }
        } else if let Some(&Stop { guard }) = workspace.stopped.iter().flatten().next() {
            let known = self.stopped.get(&guard);
            if known.is_none_or(|known| known.text.len() > example.text.len()) {
                self.stopped.insert(guard, example);
            }
        }
    }
}
