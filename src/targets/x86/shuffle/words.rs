//! Any arrangement of the 16-bit lanes of one register, with only SSE2.
//!
//! `PSHUFLW` and `PSHUFHW` pair up lanes within each half, `PSHUFD` carries pairs across, and the first two then put
//! each lane in its place. That fails only where a half needs three lanes of one half and one of the other; a regrouping
//! of the pairs beforehand mends that.

use super::sequence::{Sequence, cheapest};
use super::table::{ANY, Bytes, INSTRUCTIONS, ZERO};

/// For each lane, the lane that it is to come from.
type Wanted = [Option<u8>; 8];
type Half = [u8; 4];

const IN_ORDER: Half = [0, 1, 2, 3];
const PSHUFD: usize = 0;
/// `PSHUFHW` follows it.
const PSHUFLW: usize = 1;
const MOVSD: usize = 12;

/// `None` unless each 16-bit lane of `goal`, zeros aside, is one of `start`.
pub fn arrange(goal: &Bytes, start: &Sequence) -> Option<Sequence> {
    let loose = goal.map(|byte| if byte == ZERO { ANY } else { byte });
    let whole = regrouped(&loose, start).or_else(|| {
        let [low, high] = [0, 1].map(|half| {
            regrouped(
                &std::array::from_fn(|at| if at / 8 == half { loose[at] } else { ANY }),
                start,
            )
        });
        let mut both = Sequence::listed(&INSTRUCTIONS[MOVSD], 0, &high?, &low?);
        both.cost -= start.cost;
        Some(both)
    });
    Some(whole?.cleared(goal))
}

fn regrouped(goal: &Bytes, start: &Sequence) -> Option<Sequence> {
    let direct = staged(goal, start);
    if direct
        .as_ref()
        .is_some_and(|direct| direct.cost <= start.cost + 3)
    {
        return direct;
    }
    cheapest(
        direct.into_iter().chain(
            [[0, 2, 1, 3], [0, 3, 2, 1]]
                .into_iter()
                .filter_map(|order| staged(goal, &shuffled(start, PSHUFD, order))),
        ),
    )
}

fn shuffled(start: &Sequence, instruction: usize, order: Half) -> Sequence {
    let immediate = order.iter().rev().fold(0, |high, lane| high << 2 | lane);
    if order == IN_ORDER {
        start.clone()
    } else {
        Sequence::listed(&INSTRUCTIONS[instruction], immediate, start, start)
    }
}

fn wanted(goal: &Bytes, start: &Sequence) -> Option<Wanted> {
    let mut wanted = [None; 8];
    for (lane, pair) in goal
        .chunks(2)
        .enumerate()
        .filter(|(_, pair)| *pair != [ANY; 2])
    {
        let holds = |from: &usize| {
            (0..2).all(|at| pair[at] == ANY || pair[at] == start.bytes[2 * from + at])
        };
        wanted[lane] = Some([lane].into_iter().chain(0..8).find(holds)? as u8);
    }
    Some(wanted)
}

/// The orders worth trying for one half at first: every choice of two pairs that has all its needed lanes.
fn pairings(wanted: &Wanted, half: u8) -> Vec<Half> {
    let own = |lane: Option<u8>| lane.filter(|lane| lane / 4 == half).map(|lane| lane % 4);
    let needed: Vec<u8> = (0..4)
        .filter(|&lane| wanted.iter().any(|&it| own(it) == Some(lane)))
        .collect();
    let mut pairs: Vec<[u8; 2]> = wanted
        .chunks(2)
        .filter_map(|pair| Some([own(pair[0].or(pair[1]))?, own(pair[1].or(pair[0]))?]))
        .collect();
    pairs.extend(needed.iter().flat_map(|&low| {
        needed
            .iter()
            .filter(move |&&high| high > low)
            .map(move |&high| [low, high])
    }));
    pairs.sort_unstable();
    pairs.dedup();
    let choices = pairs.iter().flat_map(|first| {
        pairs
            .iter()
            .map(move |second| [first[0], first[1], second[0], second[1]])
    });
    [IN_ORDER]
        .into_iter()
        .chain(choices.filter(|order| needed.iter().all(|lane| order.contains(lane))))
        .collect()
}

/// For one half of the goal: the two pairs to carry there, and the order to give their lanes afterwards.
fn finish(wanted: &[Option<u8>], lanes: &[u8; 8], pairs: [u8; 2]) -> Option<Half> {
    let held: Half = std::array::from_fn(|at| lanes[usize::from(pairs[at / 2]) * 2 + at % 2]);
    let mut order = IN_ORDER;
    for (at, lane) in wanted
        .iter()
        .enumerate()
        .filter_map(|(at, lane)| Some((at, (*lane)?)))
        .filter(|&(at, lane)| held[at] != lane)
    {
        order[at] = held.iter().position(|&it| it == lane)? as u8;
    }
    Some(order)
}

fn staged(goal: &Bytes, start: &Sequence) -> Option<Sequence> {
    let wanted = wanted(goal, start)?;
    let cost = |orders: &[Half]| orders.iter().filter(|&&order| order != IN_ORDER).count();
    let mut best: Option<[Half; 5]> = None;
    let highs = pairings(&wanted, 1);
    for (low, high) in pairings(&wanted, 0)
        .into_iter()
        .flat_map(|low| highs.iter().map(move |&high| (low, high)))
    {
        if best.is_some_and(|best| cost(&best) <= cost(&[low, high])) {
            continue;
        }
        let lanes: [u8; 8] =
            std::array::from_fn(|at| if at < 4 { low[at] } else { 4 + high[at - 4] });
        let carried = |half: usize| {
            let mut options = (0..16).map(|it| [it / 4, it % 4]).filter_map(|pairs| {
                Some((pairs, finish(&wanted[4 * half..][..4], &lanes, pairs)?))
            });
            let first = options.next()?;
            let mut all = [first].into_iter().chain(options);
            Some(all.find(|(_, order)| *order == IN_ORDER).unwrap_or(first))
        };
        let both = carried(0).and_then(|first| Some((first, carried(1)?)));
        let across = both.map(|(first, second)| {
            [
                low,
                high,
                [first.0[0], first.0[1], second.0[0], second.0[1]],
                first.1,
                second.1,
            ]
        });
        let within = finish(&wanted[..4], &lanes, [0, 1])
            .zip(finish(&wanted[4..], &lanes, [2, 3]))
            .map(|(first, second)| [low, high, IN_ORDER, first, second]);
        best = best
            .into_iter()
            .chain(within)
            .chain(across)
            .min_by_key(|orders| cost(orders));
    }
    let steps = [PSHUFLW, PSHUFLW + 1, PSHUFD, PSHUFLW, PSHUFLW + 1]
        .into_iter()
        .zip(best?);
    Some(steps.fold(start.clone(), |sequence, (instruction, order)| {
        shuffled(&sequence, instruction, order)
    }))
}
