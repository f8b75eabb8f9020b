//! Writes lists of types shortly, with a named set for each long one.

use super::{grouped, wrapped};
use crate::mir::Ty;

/// Fewer types are listed where they stand.
const LEAST_MEMBERS: usize = 4;

#[derive(Default)]
pub(super) struct Sets {
    named: Vec<(String, Vec<Ty>)>,
}

impl Sets {
    /// The patterns that match just `tuples`, which have one length.
    pub fn patterns(&mut self, tuples: &[&[Ty]]) -> Vec<String> {
        let mut patterns = Vec::new();
        // The first types of each rest, and then the rests that have the same first types.
        let by_rest = grouped(tuples.iter().map(|tuple| (&tuple[1..], tuple[0])));
        for (firsts, rests) in grouped(by_rest.into_iter().map(|(rest, firsts)| (firsts, rest))) {
            let firsts = self.spell(&firsts);
            let rests = match rests[0].len() {
                0 => return firsts,
                1 => self.spell(&rests.concat()),
                _ => rests.iter().map(|rest| listed(rest).join(", ")).collect(),
            };
            for first in &firsts {
                patterns.extend(rests.iter().map(|rest| format!("({first}, {rest})")));
            }
        }
        patterns
    }

    /// The name of a set, or else each type.
    fn spell(&mut self, types: &[Ty]) -> Vec<String> {
        if types.len() < LEAST_MEMBERS {
            return listed(types);
        }
        if let Some((name, _)) = self.named.iter().find(|set| set.1 == types) {
            return vec![name.clone()];
        }
        let stem = stem(types);
        let is_free = |name: &String| self.named.iter().all(|set| set.0 != *name);
        let others = (2..).map(|number| format!("{stem}_{number}"));
        let name = std::iter::once(stem.clone())
            .chain(others)
            .find(is_free)
            .unwrap_or(stem);
        self.named.push((name.clone(), types.to_vec()));
        vec![name]
    }

    /// A `set` line for each.
    pub fn declarations(&self) -> String {
        let line = |(name, types): &(String, Vec<Ty>)| {
            wrapped(&format!("set {name} = "), listed(types), "    ") + "\n"
        };
        self.named.iter().map(line).collect()
    }
}

fn listed(types: &[Ty]) -> Vec<String> {
    types.iter().map(Ty::to_string).collect()
}

/// Such as `Vectors128` or `Scalars8To64`.
fn stem(types: &[Ty]) -> String {
    let kind = match () {
        () if types.iter().all(|ty| ty.is_vector()) => "Vectors",
        () if types.iter().all(|ty| ty.is_scalar()) => "Scalars",
        () if types.iter().all(|ty| ty.is_pointer()) => "Pointers",
        () => "Types",
    };
    let sizes = types.iter().map(|ty| ty.bits());
    match (sizes.clone().min(), sizes.max()) {
        (Some(least), Some(most)) if least < most => format!("{kind}{least}To{most}"),
        (bits, _) => format!("{kind}{}", bits.unwrap_or(0)),
    }
}
