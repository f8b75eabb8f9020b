//! Remembers how the rules decide an instruction that they ask about.
//!
//! For one query and subtarget, the rules' next question follows from the answers so far, and so does their decision.
//! So a later instruction need only answer the questions: no guard is evaluated until it gives a new answer.

use std::cell::RefCell;

use smallvec::SmallVec;

use super::expr::Value;
use super::facts::{Fact, Facts, Question};
use super::rewrite::Node;
use super::{Decision, Query, RuleId, Rules, Subtarget};

/// A number may have any value, so not every answer is remembered.
const MOST_ANSWERS: usize = 24;
const MOST_STEPS: usize = 512;

/// All that is remembered for one query on one subtarget.
pub(crate) struct Replay {
    /// The rules that may change what the query alone decides.
    open_rules: Vec<RuleId>,
    /// A tree, whose root comes first.
    steps: Vec<Step>,
}

enum Step {
    /// Each answer that was met, with the index of the step that follows it.
    Ask(Question, SmallVec<[(Option<Value>, u32); 2]>),
    Decide(Option<Decision>),
}

type Dialogue = SmallVec<[(Question, Option<Value>); 8]>;

impl Replay {
    pub fn new(rules: &Rules, subtarget: &Subtarget, query: &Query) -> Replay {
        Replay {
            open_rules: rules.open_rules(subtarget, query),
            steps: Vec::new(),
        }
    }

    /// The first of the open rules that matches the instruction of which `facts` tell.
    pub fn decide(
        &mut self,
        rules: &Rules,
        subtarget: &Subtarget,
        query: &Query,
        facts: &impl Facts,
    ) -> Option<Decision> {
        if let Some(decision) = self.follow(rules, facts) {
            return decision;
        }
        let recorder = Recorder {
            facts,
            dialogue: RefCell::default(),
        };
        let decision = rules.decide_among(&self.open_rules, subtarget, query, &recorder);
        self.learn(&recorder.dialogue.into_inner(), decision);
        decision
    }

    /// `None` if the instruction gives an answer that no earlier one has.
    #[inline]
    fn follow(&self, rules: &Rules, facts: &impl Facts) -> Option<Option<Decision>> {
        let mut step = self.steps.first()?;
        loop {
            match step {
                Step::Decide(decision) => return Some(*decision),
                Step::Ask(question, ways) => {
                    let answer = question.put(rules, facts);
                    let (_, next) = ways.iter().find(|way| way.0 == answer)?;
                    step = &self.steps[*next as usize];
                }
            }
        }
    }

    fn learn(&mut self, dialogue: &[(Question, Option<Value>)], decision: Option<Decision>) {
        let first_new = self.steps.len();
        if first_new + dialogue.len() >= MOST_STEPS {
            return;
        }
        let mut exchanges = dialogue.iter();
        let mut at = 0;
        while let Some(Step::Ask(_, ways)) = self.steps.get_mut(at) {
            let Some(&(_, answer)) = exchanges.next() else {
                return;
            };
            at = match ways.iter().find(|way| way.0 == answer) {
                Some(way) => way.1 as usize,
                None if ways.len() == MOST_ANSWERS => return,
                None => {
                    ways.push((answer, first_new as u32));
                    first_new
                }
            };
        }
        if at < first_new {
            return;
        }
        for &(question, answer) in exchanges {
            let next = self.steps.len() as u32 + 1;
            (self.steps).push(Step::Ask(question, smallvec::smallvec![(answer, next)]));
        }
        self.steps.push(Step::Decide(decision));
    }
}

/// Hands each question on, and notes it with its answer.
struct Recorder<'f, F> {
    facts: &'f F,
    dialogue: RefCell<Dialogue>,
}

impl<F: Facts> Facts for Recorder<'_, F> {
    fn bind(&self, patterns: &[Node]) -> Option<bool> {
        self.facts.bind(patterns)
    }

    fn name(&self, patterns: &[Node]) {
        self.facts.name(patterns);
    }

    fn value(&self, fact: &Fact) -> Option<Value> {
        self.facts.value(fact)
    }

    fn note(&self, question: Question, answer: Option<Value>) {
        self.dialogue.borrow_mut().push((question, answer));
    }
}
