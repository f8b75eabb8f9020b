//! Changes to a seed: blind ones for the parsers, and ones that tend to keep a function well-typed.

use std::sync::LazyLock;

use fastrand::Rng;
use gmir::mir::Opcode;
use regex::{Captures, Regex};

static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+|[^\w\s]| +|\n").unwrap());
static TYPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<\d+ x s\d+>|\bs\d+\b").unwrap());
static DETAIL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"G_\w+|align \d+|-?\b\d+$|(?m) -?\d+$|, %\d+").unwrap());

const ODD_TOKENS: [&str; 20] = [
    "0",
    "1",
    "-1",
    "64",
    "65536",
    "4294967295",
    "4000000000",
    "18446744073709551616",
    "s0",
    "s1",
    "<",
    "(",
    ")",
    "{{",
    "]]",
    "\"",
    "é",
    "\0",
    "\t",
    "\r\n",
];

pub fn text(seed: &str, seeds: &[String], random: &mut Rng) -> String {
    let mut tokens: Vec<&str> = TOKEN.find_iter(seed).map(|token| token.as_str()).collect();
    let others: Vec<&str> = TOKEN
        .find_iter(&seeds[random.usize(..seeds.len())])
        .map(|token| token.as_str())
        .collect();
    for _ in 0..random.u32(1..4) {
        let Some(at) = random
            .choice(0..tokens.len())
            .filter(|_| !others.is_empty())
        else {
            break;
        };
        let from = random.usize(..others.len());
        let end = (at + random.usize(1..8)).min(tokens.len());
        // A token that starts alike is likely to be of the same kind, and so to get past the parser.
        let alike = others
            .iter()
            .cycle()
            .skip(from)
            .take(others.len())
            .find(|other| {
                **other != tokens[at] && other.as_bytes()[0] / 16 == tokens[at].as_bytes()[0] / 16
            });
        match random.u8(..8) {
            0 => drop(tokens.drain(at..end)),
            1 => tokens[at] = ODD_TOKENS[random.usize(..ODD_TOKENS.len())],
            2 => tokens.insert(at, ODD_TOKENS[random.usize(..ODD_TOKENS.len())]),
            3 => drop(
                tokens.splice(
                    at..at,
                    others[from..(from + random.usize(1..30)).min(others.len())]
                        .iter()
                        .copied(),
                ),
            ),
            _ => tokens[at] = alike.unwrap_or(&others[from]),
        }
    }
    tokens.concat()
}

/// Changes a type everywhere, an opcode to one of its shape, a number, an alignment, a flag or an operand.
pub fn function(seed: &str, _: &[String], random: &mut Rng) -> String {
    let (head, body) = seed.split_at(seed.find("body:").unwrap_or(0));
    let mut body = body.to_owned();
    for _ in 0..random.u32(1..4) {
        let (pattern, is_type) = if random.bool() {
            (&TYPE, true)
        } else {
            (&DETAIL, false)
        };
        let Some(found) = random.choice(pattern.find_iter(&body).collect::<Vec<_>>()) else {
            continue;
        };
        let old = found.as_str().to_owned();
        let range = found.range();
        if is_type {
            let bits = [1, 8, 16, 32, 64, random.u32(1..40), random.u32(1..200)][random.usize(..7)];
            let new = if old.starts_with('<') {
                format!("<{} x s{bits}>", random.u32(2..10))
            } else {
                format!("s{bits}")
            };
            body = TYPE
                .replace_all(&body, |it: &Captures| {
                    if it[0] == old {
                        new.clone()
                    } else {
                        it[0].to_owned()
                    }
                })
                .into_owned();
            continue;
        }
        let new = match Opcode::from_name(&old) {
            Some(_) if random.u8(..4) == 0 => {
                format!(
                    "{} {old}",
                    ["nuw", "nsw", "exact", "disjoint", "nnan", "nsz"][random.usize(..6)]
                )
            }
            Some(opcode) => {
                let shape = |it: Opcode| {
                    (
                        it.min_operands(),
                        it.type_count(),
                        it.effects(),
                        it.takes_float(0),
                        it.gives_float(),
                    )
                };
                random
                    .choice(
                        Opcode::ALL
                            .iter()
                            .filter(|&&it| shape(it) == shape(opcode))
                            .collect::<Vec<_>>(),
                    )
                    .unwrap()
                    .name()
                    .to_owned()
            }
            None if old.starts_with("align") => format!("align {}", 1 << random.u32(..6)),
            None if old.starts_with(',') => format!(", %{}", random.u32(..8)),
            None => format!(" {}", random.i64(..) >> random.u32(32..64)),
        };
        body.replace_range(range, &new);
    }
    format!("{head}{body}")
}
