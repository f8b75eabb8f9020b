//! Tries each path through a program in turn, which back-references need. Only the fuel bounds the time.

use super::program::{Direction, Step, compile};
use super::{Fuel, Groups, Search, TooCostly};

const MAX_PENDING: usize = 1 << 22;

enum Pending {
    Try { step: usize, at: usize },
    Restore { slot: usize, value: usize },
}

pub(super) fn find(
    search: &Search,
    text: &[u8],
    from: usize,
    fuel: &mut Fuel,
) -> Result<Option<Groups>, TooCostly> {
    let steps = compile(search, search.nodes, Direction::Forward)?;
    // Two slots for each group, then one for each step: the offset at which a fork was last passed.
    let first_fork = 2 * (search.groups + 1);
    let mut slots = vec![0; first_fork + steps.len()];
    let mut pending = Vec::new();
    for start in from..=text.len() {
        let mut best: Option<Groups> = None;
        pending.push(Pending::Try { step: 0, at: start });
        while let Some(next) = pending.pop() {
            let (mut step, mut at) = match next {
                Pending::Try { step, at } => (step, at),
                Pending::Restore { slot, value } => {
                    slots[slot] = value;
                    continue;
                }
            };
            loop {
                fuel.burn(1)?;
                if pending.len() > MAX_PENDING {
                    return Err(TooCostly);
                }
                let record = move |slots: &mut [usize], slot: usize| Pending::Restore {
                    slot,
                    value: std::mem::replace(&mut slots[slot], at),
                };
                step += 1;
                match steps.get(step - 1) {
                    Some(Step::Byte(set))
                        if text.get(at).is_some_and(|&byte| set.contains(byte)) =>
                    {
                        at += 1
                    }
                    Some(Step::Assert(assertion)) if assertion.holds(text, at) => {}
                    Some(Step::Byte(_) | Step::Assert(_)) => break,
                    Some(&Step::Fork(other)) => {
                        pending.extend([
                            Pending::Try { step: other, at },
                            record(&mut slots, first_fork + step - 1),
                        ]);
                    }
                    // A round that consumed nothing leaves the loop.
                    Some(&Step::Loop(fork)) if slots[first_fork + fork] == at => {}
                    Some(&Step::Loop(target) | &Step::Jump(target)) => step = target,
                    Some(Step::Open(group)) => pending.push(record(&mut slots, 2 * group)),
                    Some(Step::Close(group)) => pending.push(record(&mut slots, 2 * group + 1)),
                    Some(Step::BackReference(group)) => {
                        let earlier = text
                            .get(slots[2 * group]..slots[2 * group + 1])
                            .unwrap_or_default();
                        fuel.burn(earlier.len() / 64)?;
                        if !search.case.is_prefix(earlier, &text[at..]) {
                            break;
                        }
                        at += earlier.len();
                    }
                    None => {
                        if best.as_ref().is_none_or(|best| at > best[0].end) {
                            let inner = slots[2..first_fork].chunks(2).map(|ends| ends[0]..ends[1]);
                            best = Some(std::iter::once(start..at).chain(inner).collect());
                        }
                        break;
                    }
                }
            }
        }
        if best.is_some() {
            return Ok(best);
        }
    }
    Ok(None)
}
