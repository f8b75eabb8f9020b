//! Chooses the prefixes under which one function's checks are written.
//!
//! A prefix is usable if all runs that have it printed the same. Each run must then get exactly one block: with none
//! it would check nothing, and with two it would look for the function twice.

/// Bounds the search, which only prefixes that overlap without nesting make backtrack.
const MAX_TRIES: usize = 100_000;

/// A prefix and the runs that have it.
pub(super) struct Prefix<'a> {
    pub name: &'a str,
    pub runs: Vec<usize>,
}

/// `outputs` has each run's text, or `None` where it printed no such function. Fails with the runs that conflict.
pub(super) fn choose<'a, T: PartialEq>(
    prefixes: &'a [Prefix<'a>],
    outputs: &[Option<T>],
) -> Result<Vec<&'a Prefix<'a>>, Vec<usize>> {
    let is_usable = |prefix: &&Prefix| {
        let first = &outputs[prefix.runs[0]];
        first.is_some() && prefix.runs.iter().all(|&run| outputs[run] == *first)
    };
    let mut usable: Vec<_> = prefixes.iter().filter(is_usable).collect();
    usable.sort_by_key(|prefix| std::cmp::Reverse(prefix.runs.len()));
    let mut search = Search {
        usable,
        needs_block: outputs.iter().map(Option::is_some).collect(),
        tries: 0,
        stuck: 0,
    };
    search.cover().ok_or_else(|| {
        let shared = prefixes
            .iter()
            .filter(|prefix| prefix.runs.contains(&search.stuck));
        (0..outputs.len())
            .filter(|run| *run == search.stuck || shared.clone().any(|p| p.runs.contains(run)))
            .collect()
    })
}

struct Search<'a> {
    usable: Vec<&'a Prefix<'a>>,
    needs_block: Vec<bool>,
    tries: usize,
    /// The latest run for which no prefix was left.
    stuck: usize,
}

impl<'a> Search<'a> {
    /// Returns prefixes in the order of their first runs.
    fn cover(&mut self) -> Option<Vec<&'a Prefix<'a>>> {
        let Some(run) = self.needs_block.iter().position(|&needs| needs) else {
            return Some(Vec::new());
        };
        self.stuck = self.stuck.max(run);
        self.tries += 1;
        for index in 0..self.usable.len() {
            let prefix = self.usable[index];
            if self.tries < MAX_TRIES
                && prefix.runs[0] == run
                && prefix.runs.iter().all(|&run| self.needs_block[run])
            {
                prefix
                    .runs
                    .iter()
                    .for_each(|&run| self.needs_block[run] = false);
                if let Some(mut chosen) = self.cover() {
                    chosen.insert(0, prefix);
                    return Some(chosen);
                }
                prefix
                    .runs
                    .iter()
                    .for_each(|&run| self.needs_block[run] = true);
            }
        }
        None
    }
}
