//! Leads a trial along the edges by which an instruction's result comes to a claim.
//!
//! Edges that are drawn at random seldom bring a value through a long chain of new PHIs.

use cranelift_entity::{EntitySet, SecondaryMap};
use fastrand::Rng;
use hashbrown::HashMap;

use super::side::{Kind, Side};
use crate::mir::{Block, Inst, Reg};

/// For some blocks, the predecessor from which a trial is to enter them.
#[derive(Default)]
pub(super) struct Course {
    pub forward: HashMap<Block, Block>,
    /// By the head of a loop, its latch.
    pub backward: HashMap<Block, Block>,
}

/// The next step toward a claim.
#[derive(Clone, Copy)]
struct Link {
    user: Inst,
    /// If the user is a PHI, the block from which it takes the value.
    from: Option<Block>,
}

/// A shortest way to a claim, from each instruction that one depends on.
pub(super) struct Ways<'a> {
    side: &'a Side<'a>,
    links: SecondaryMap<Inst, Option<Link>>,
}

impl<'a> Ways<'a> {
    /// `roots` are the instructions at which the claims start.
    pub fn new(side: &'a Side<'a>, roots: Vec<Inst>, is_cut: impl Fn(Reg) -> bool) -> Ways<'a> {
        let mut links = SecondaryMap::new();
        let mut seen: EntitySet<Inst> = EntitySet::new();
        seen.extend(roots.iter().copied());
        let mut found = roots;
        let mut next = 0;
        while let Some(&user) = found.get(next) {
            let mut follow = |reg: Reg, from: Option<Block>| {
                let definition = side.definition(reg).filter(|_| !is_cut(reg));
                if let Some(inst) = definition.filter(|&inst| seen.insert(inst)) {
                    links[inst] = Some(Link { user, from });
                    found.push(inst);
                }
            };
            match side.kind(user) {
                Kind::Phi => (side.incoming(user)).for_each(|(reg, from)| follow(reg, Some(from))),
                _ => (side.function.sources(user)).for_each(|reg| follow(reg, None)),
            }
            next += 1;
        }
        Ways { side, links }
    }

    /// Serves one of `awaited` in full, and the others as far as their ways agree with it.
    pub fn course(&self, awaited: &[Inst], random: &mut Rng) -> Course {
        let mut course = Course::default();
        let mut served = EntitySet::new();
        let (earlier, later) = awaited.split_at(random.usize(..=awaited.len()));
        for &start in later.iter().chain(earlier) {
            let mut inst = start;
            while let Some(Link { user, from }) = self.links[inst].filter(|_| served.insert(inst)) {
                if let Some((from, to)) = from.zip(self.side.block_of(user)) {
                    let edges = match self.side.cfg.dominates(to, from) {
                        true => &mut course.backward,
                        false => &mut course.forward,
                    };
                    if *edges.entry(to).or_insert(from) != from {
                        break;
                    }
                }
                inst = user;
            }
        }
        course
    }
}
