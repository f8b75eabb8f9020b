//! A three-way merge of a released rule file, a user's copy of it, and today's.
//!
//! The result holds only lines of the last two. So the released file need not be kept: a fingerprint of each of its
//! lines tells what either side has changed.

use std::collections::BTreeMap;
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::rules::split_comment;

/// Each line has a release, a path, and that file's fingerprints. `tools/fingerprints.py` writes it.
const RELEASED: &str = include_str!("released.txt");

/// The hashes of a line's code and of its comment, without blanks. Zero stands for none.
type Print = (u32, u32);

/// One folder of the built-in rules, as it was released.
#[derive(Default)]
pub(super) struct Release {
    files: BTreeMap<&'static str, Vec<Print>>,
}

impl Release {
    /// The one of which `texts` have the most lines, if that is at least half.
    pub fn nearest(folder: &str, texts: &BTreeMap<String, String>) -> Option<Release> {
        let mut releases: BTreeMap<&str, Release> = BTreeMap::new();
        for line in RELEASED.lines() {
            let mut words = line.split(' ');
            let (release, (home, name)) = (words.next()?, words.next()?.split_once('/')?);
            if home == folder {
                let files = &mut releases.entry(release).or_default().files;
                files.insert(name, words.map(read_print).collect());
            }
        }
        let scored = releases.into_values().map(|it| (it.likeness(texts), it));
        let (likeness, nearest) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
        (likeness >= 0.5).then_some(nearest)
    }

    /// From 0 to 1, over the files that both have.
    fn likeness(&self, texts: &BTreeMap<String, String>) -> f64 {
        let (mut common, mut all) = (0, 0);
        for (&name, old) in &self.files {
            let copy = texts.get(name).map_or(Vec::new(), |text| prints(text));
            common += 2 * places(old, &copy).iter().flatten().count();
            all += old.len() + copy.len();
        }
        common as f64 / all as f64
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.files.keys().copied()
    }

    pub fn file(&self, name: &str) -> Option<&[Print]> {
        self.files.get(name).map(Vec::as_slice)
    }
}

/// `today`, with the edits that made `copy` of `released`. The error is the line of an edit that has no place in it.
pub(super) fn merge(released: &[Print], copy: &str, today: &str) -> Result<String, usize> {
    let (copy_prints, copy): (_, Vec<&str>) = (prints(copy), copy.lines().collect());
    let now = places(released, &prints(today));
    let today: Vec<&str> = today.lines().collect();
    // For each line of today's, and for the end: what goes before it, and what becomes of it.
    let mut before = vec![Vec::new(); today.len() + 1];
    let mut kept: Vec<Option<&str>> = today.iter().copied().map(Some).chain([None]).collect();
    for change in capture_diff_slices(Algorithm::Patience, released, &copy_prints) {
        let (tag, old, new) = change.as_tag_tuple();
        if tag == DiffTag::Equal {
            continue;
        }
        let is_alike =
            |place: &Range<usize>| block(&today[..place.start]) == block(&copy[..new.start]);
        let lines = &copy[new.clone()];
        if let Some(place) = candidates(&now, old.clone(), lines, today.len())
            .into_iter()
            .find(is_alike)
        {
            before[place.start].extend(lines);
            kept[place].fill(None);
        } else if code(&released[old.clone()]).eq(code(&copy_prints[new.clone()])) {
            let place = now[..old.start]
                .iter()
                .flatten()
                .last()
                .map_or(0, |at| at + 1);
            let comments = lines.iter().map(|line| split_comment(line).1);
            before[place].extend(comments.filter(|comment| !comment.is_empty()));
        } else {
            return Err(new.start + 1);
        }
    }
    let lines = before.into_iter().zip(kept);
    let lines = lines.flat_map(|(before, kept)| before.into_iter().chain(kept));
    Ok(lines.flat_map(|line| [line, "\n"]).collect())
}

/// The runs of today's lines that `lines` may replace, as they did the released lines `old`.
fn candidates(
    now: &[Option<usize>],
    old: Range<usize>,
    lines: &[&str],
    end: usize,
) -> Vec<Range<usize>> {
    if !old.is_empty() {
        let run = now[old.start].map(|start| start..start + old.len());
        let is_whole = |run: &Range<usize>| run.clone().map(Some).eq(now[old].iter().copied());
        return run.filter(is_whole).into_iter().collect();
    }
    let after_last = old
        .start
        .checked_sub(1)
        .map_or(Some(0), |last| now[last].map(|at| at + 1));
    let before_next = now.get(old.start).copied().unwrap_or(Some(end));
    // Lines that close their block would cut off what it has gained behind them.
    let first_brace = lines
        .iter()
        .flat_map(|line| braces(split_comment(line).0))
        .next();
    let has_code = lines
        .iter()
        .any(|line| !split_comment(line).0.trim().is_empty());
    let starts = match first_brace {
        Some('}') => vec![before_next],
        _ => vec![after_last, before_next, Some(end).filter(|_| has_code)],
    };
    starts.into_iter().flatten().map(|at| at..at).collect()
}

/// The head of the block that is open after `lines`, or the `pass` line that holds there.
fn block(lines: &[&str]) -> Option<u32> {
    let is_mark = |code: &&str| braces(code).next().is_some() || code.starts_with("pass ");
    let mark = lines
        .iter()
        .rev()
        .map(|line| split_comment(line).0)
        .find(is_mark)?;
    braces(mark).all(|brace| brace == '{').then(|| hash(mark))
}

/// Those that open and close blocks, and not those of a `{name}`.
fn braces(code: &str) -> impl Iterator<Item = char> {
    let in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    code.char_indices().filter_map(move |(at, letter)| {
        let is_of_block = match letter {
            '{' => !code[at + 1..].trim_start_matches(in_name).starts_with('}'),
            '}' => !code[..at].trim_end_matches(in_name).ends_with('{'),
            _ => false,
        };
        is_of_block.then_some(letter)
    })
}

/// Where each line of `old` is in `new`.
fn places(old: &[Print], new: &[Print]) -> Vec<Option<usize>> {
    let mut places = vec![None; old.len()];
    for change in capture_diff_slices(Algorithm::Patience, old, new) {
        if let (DiffTag::Equal, from, to) = change.as_tag_tuple() {
            from.zip(to).for_each(|(from, to)| places[from] = Some(to));
        }
    }
    places
}

fn code(prints: &[Print]) -> impl Iterator<Item = u32> {
    prints.iter().map(|print| print.0).filter(|&code| code != 0)
}

fn prints(text: &str) -> Vec<Print> {
    let lines = text.lines().map(split_comment);
    lines
        .map(|(code, comment)| (hash(code), hash(comment)))
        .collect()
}

/// `CODE`, `CODE#COMMENT` or `#COMMENT`, in hexadecimal.
fn read_print(word: &str) -> Print {
    let (code, comment) = word.split_once('#').unwrap_or((word, ""));
    let number = |digits| u32::from_str_radix(digits, 16).unwrap_or(0);
    (number(code), number(comment))
}

/// FNV-1a from zero, so that no text gives zero.
fn hash(text: &str) -> u32 {
    let bytes = text.bytes().filter(|byte| !byte.is_ascii_whitespace());
    bytes.fold(0, |hash: u32, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(16_777_619)
    })
}
