//! Traces the target's instructions in a function back to the user's rules that made them, so that the host can check
//! them and name the rule at fault.

use hashbrown::HashMap;

use super::{Agent, Backend, Firing, Pipeline, Worker};
use crate::mir::{Function, Inst, Module, Name, Opcode};
use crate::rules::rewrite::{Operator, Replacement};
use crate::rules::{Location, RuleFile, Rules, Span};

/// The files of a pipeline that are not as gmir ships them.
pub struct OwnFiles(Vec<bool>);

/// A target instruction that a rule of such a file has made.
pub struct Suspect<'p> {
    /// Among all instructions of the function, in order.
    pub place: u32,
    /// Its opcode.
    pub name: Name,
    span: Span,
    files: &'p [RuleFile],
}

impl<'p> Suspect<'p> {
    /// Where the rule stands.
    pub fn location(&self) -> Location<'p> {
        self.span.location(self.files)
    }
}

impl OwnFiles {
    /// `None` if there is none.
    pub fn of(pipeline: &Pipeline) -> Option<OwnFiles> {
        let files = pipeline.rules().files().iter();
        let own: Vec<bool> = files.map(|file| !Backend::ships(file)).collect();
        own.contains(&true).then_some(OwnFiles(own))
    }

    /// Those of the function that `worker` has last run on. It must record its firings.
    pub fn suspects<'p>(
        &self,
        worker: &mut Worker<'p>,
        module: &Module,
        function: &Function,
    ) -> Vec<Suspect<'p>> {
        let rules = worker.pipeline.rules();
        let subtarget = worker.subtarget(module, function).ok();
        let convention = subtarget.and_then(|it| rules.convention(it));
        // With no origin, for an instruction that was made on behalf of another than the rule's own.
        let mut makers: HashMap<(Option<Inst>, Name), Span> = HashMap::new();
        for firing in worker.firings() {
            for (span, name) in made_by(firing) {
                makers.insert((firing.origin(), name), span);
                if self.has(span) {
                    makers.insert((None, name), span);
                }
            }
        }
        if let Some(convention) = convention.filter(|it| self.has(it.span)) {
            let pseudos = [&convention.before, &convention.after]
                .into_iter()
                .flatten();
            for name in pseudos.map(|it| it.opcode).chain([convention.opcode]) {
                makers.insert((None, name), convention.span);
            }
        }
        let suspect = |(place, inst): (u32, Inst)| {
            let data = function.inst(inst);
            let origin = data.origin.expand();
            // One that is its own origin is the host's.
            let is_new = origin.is_none_or(|it| function.inst(it).name != data.name);
            if data.opcode != Opcode::Target || !is_new {
                return None;
            }
            let maker = makers
                .get(&(origin, data.name))
                .or(makers.get(&(None, data.name)));
            Some(Suspect {
                place,
                name: data.name,
                span: *maker.filter(|&&span| self.has(span))?,
                files: rules.files(),
            })
        };
        (0..).zip(function.insts()).filter_map(suspect).collect()
    }

    /// The first place in these files where `word` stands.
    pub fn mention<'p>(&self, pipeline: &'p Pipeline, word: &str) -> Option<Location<'p>> {
        let mut files = pipeline.rules().files().iter().zip(&self.0);
        files.find_map(|(file, &is_own)| file.mention(word).filter(|_| is_own))
    }

    fn has(&self, span: Span) -> bool {
        self.0[span.file as usize]
    }
}

/// The target's opcodes that the rule may have made, each with the rule's place.
fn made_by(firing: Firing) -> Vec<(Span, Name)> {
    let rules = firing.pipeline.rules();
    let (span, rewrite) = match firing.entry.agent {
        Agent::Table(rule) => (rules.span(rule), rules.rewrite(rule)),
        Agent::Bank(rule) => rules.bank_source(rule),
        Agent::Rewrite(index) => {
            let step = firing.step();
            let rule = step.rule(index);
            let declared = step.combiner.iter().map(|it| &it.rewrites().declared);
            let names = declared.flat_map(|it| opcodes_in(it, &rule.replacement));
            return names.map(|name| (rule.span, name)).collect();
        }
        Agent::Folding | Agent::Sharing | Agent::Pass => return Vec::new(),
    };
    let ways = rewrite.into_iter().flat_map(|it| &it.ways);
    let names = ways
        .flat_map(|way| &way.1)
        .flat_map(|it| opcodes_in(rules, it));
    names.map(|name| (span, name)).collect()
}

fn opcodes_in<'a>(rules: &'a Rules, replacement: &'a Replacement) -> impl Iterator<Item = Name> {
    let operations = replacement.operations().into_iter();
    operations.filter_map(|(node, _)| match node.operator()? {
        &Operator::Target(index) => Some(rules.instruction(index).name),
        _ => None,
    })
}
