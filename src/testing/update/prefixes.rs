//! Chooses the prefixes under which one function's checks are written.
//!
//! A prefix is usable if all runs that have it printed the same. Each run must then get exactly one block: with none
//! it would check nothing, and with two it would look for the function twice. That is an exact cover of the runs.

/// Bounds the search, which only prefixes that overlap without nesting make backtrack.
const MAX_TRIES: usize = 100_000;

/// A prefix and the runs that have it.
pub(super) struct Prefix<'a> {
    pub name: &'a str,
    /// In order, and never empty.
    pub runs: Vec<usize>,
}

/// Why there is no cover.
pub(super) struct Conflict {
    /// The run for which no prefix was left.
    pub stuck: usize,
    /// That run, and those that share a prefix with it.
    pub runs: Vec<usize>,
}

/// `outputs` has each run's text, or `None` where it printed no such function.
pub(super) fn choose<'p, 'a, T: PartialEq>(
    prefixes: &'p [Prefix<'a>],
    outputs: &[Option<T>],
) -> Result<Vec<&'p Prefix<'a>>, Conflict> {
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
    if let Some(chosen) = search.cover() {
        return Ok(chosen);
    }
    let stuck = search.stuck;
    let shares_a_prefix = |run: &usize| {
        let mut lists = prefixes.iter().map(|prefix| &prefix.runs);
        *run == stuck || lists.any(|runs| runs.contains(&stuck) && runs.contains(run))
    };
    let runs = (0..outputs.len()).filter(shares_a_prefix).collect();
    Err(Conflict { stuck, runs })
}

struct Search<'p, 'a> {
    /// The most widely shared first.
    usable: Vec<&'p Prefix<'a>>,
    needs_block: Vec<bool>,
    tries: usize,
    /// The latest run that the search has come to.
    stuck: usize,
}

impl<'p, 'a> Search<'p, 'a> {
    /// Covers the first run that needs it in each possible way, and then the rest.
    fn cover(&mut self) -> Option<Vec<&'p Prefix<'a>>> {
        let Some(run) = self.needs_block.iter().position(|&needs| needs) else {
            return Some(Vec::new());
        };
        self.stuck = self.stuck.max(run);
        self.tries += 1;
        for index in 0..self.usable.len() {
            let prefix = self.usable[index];
            let fits = prefix.runs[0] == run && prefix.runs.iter().all(|&it| self.needs_block[it]);
            if !fits || self.tries >= MAX_TRIES {
                continue;
            }
            self.set_need(prefix, false);
            if let Some(mut chosen) = self.cover() {
                chosen.insert(0, prefix);
                return Some(chosen);
            }
            self.set_need(prefix, true);
        }
        None
    }

    fn set_need(&mut self, prefix: &Prefix, needs_block: bool) {
        for &run in &prefix.runs {
            self.needs_block[run] = needs_block;
        }
    }
}
