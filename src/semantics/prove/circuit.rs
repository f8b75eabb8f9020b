//! Terms as circuits of gates. Equal gates are shared, so bits that were only moved about come out as the same wire.

use hashbrown::HashMap;

use crate::semantics::term::{Callee, Id, Op, Term};

const MAX_GATES: usize = 2_000_000;

/// A gate's number, doubled, plus one if it is inverted.
pub(super) type Wire = u32;
pub(super) const FALSE: Wire = 0;
pub(super) const TRUE: Wire = 1;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Gate {
    Free,
    And(Wire, Wire),
    Xor(Wire, Wire),
}

pub(super) struct Circuit {
    /// The first is the constant false.
    pub gates: Vec<Gate>,
    shared: HashMap<Gate, Wire>,
    pub wires: HashMap<Id, Vec<Wire>>,
    calls: HashMap<(Callee, u32, Vec<Wire>), Vec<Wire>>,
}

impl Circuit {
    pub fn new() -> Circuit {
        Circuit {
            gates: vec![Gate::Free],
            shared: HashMap::new(),
            wires: HashMap::new(),
            calls: HashMap::new(),
        }
    }

    /// The wires of `root`, lowest bit first; `None` if the circuit grows too large.
    pub fn build(&mut self, root: Term) -> Option<&[Wire]> {
        let graph = root.graph;
        for id in graph.cone([root.id], |id| !self.wires.contains_key(&id)) {
            let term = graph.term(id);
            let is_quadratic = matches!(term.op, Op::Mul | Op::Udiv | Op::Urem);
            if self.gates.len() + (term.width as usize).pow(1 + u32::from(is_quadratic)) * 6
                > MAX_GATES
            {
                return None;
            }
            let args: Vec<Vec<Wire>> = graph
                .args(id)
                .iter()
                .map(|arg| self.wires[arg].clone())
                .collect();
            let wires = self.operation(term, &args);
            self.wires.insert(id, wires);
        }
        Some(&self.wires[&root.id])
    }

    fn operation(&mut self, term: Term, args: &[Vec<Wire>]) -> Vec<Wire> {
        let width = term.width as usize;
        let [a, b, c] = [0, 1, 2].map(|index| args.get(index).map_or(&[][..], Vec::as_slice));
        match term.op {
            Op::Small(_) | Op::Ones | Op::Large(_) => {
                let words = term.words().unwrap_or_default();
                (0..width)
                    .map(|bit| (words[bit / 64] >> (bit % 64)) as Wire & 1)
                    .collect()
            }
            Op::Input(_) | Op::Slot(_) => self.free(width),
            Op::Call(call) => {
                let key = (term.graph.callee(call), term.width, args.concat());
                let fresh = self.free(width);
                self.calls.entry(key).or_insert(fresh).clone()
            }
            Op::Not => inverted(a),
            Op::And => a.iter().zip(b).map(|(&a, &b)| self.and(a, b)).collect(),
            Op::Or => a.iter().zip(b).map(|(&a, &b)| self.or(a, b)).collect(),
            Op::Xor => a.iter().zip(b).map(|(&a, &b)| self.xor(a, b)).collect(),
            Op::Add => self.add(a, b, FALSE).0,
            Op::Sub => self.add(a, &inverted(b), TRUE).0,
            Op::Mul => self.multiply(a, b),
            Op::Udiv => self.divide(a, b).0,
            Op::Urem => self.divide(a, b).1,
            Op::Shl => reversed(&self.shift_right(&reversed(a), b, FALSE)),
            Op::Lshr => self.shift_right(a, b, FALSE),
            Op::Ashr => self.shift_right(a, b, a[width - 1]),
            Op::Eq => vec![a.iter().zip(b).fold(TRUE, |all, (&a, &b)| {
                let differs = self.xor(a, b);
                self.and(all, differs ^ 1)
            })],
            Op::Ult => vec![self.add(a, &inverted(b), TRUE).1 ^ 1],
            Op::Ite => self.choose(a[0], b, c),
            Op::Extract(offset) => a[offset as usize..][..width].to_vec(),
            Op::Concat => [a, b].concat(),
            Op::Sext => (0..width).map(|bit| a[bit.min(a.len() - 1)]).collect(),
            Op::Reverse => reversed(a),
            Op::Ctlz => (0..width).fold(number(width, width), |below, bit| {
                self.choose(a[bit], &number(width - 1 - bit, width), &below)
            }),
            Op::Ctpop => {
                let mut count = self.count_ones(a);
                count.resize(width, FALSE);
                count
            }
        }
    }

    fn free(&mut self, count: usize) -> Vec<Wire> {
        let first = self.gates.len();
        self.gates.resize(first + count, Gate::Free);
        (first..first + count)
            .map(|gate| 2 * gate as Wire)
            .collect()
    }

    fn gate(&mut self, gate: Gate) -> Wire {
        *self.shared.entry(gate).or_insert_with(|| {
            self.gates.push(gate);
            2 * (self.gates.len() as Wire - 1)
        })
    }

    pub fn and(&mut self, a: Wire, b: Wire) -> Wire {
        match (a.min(b), a.max(b)) {
            (low, high) if low == FALSE || low ^ 1 == high => FALSE,
            (low, high) if low == TRUE || low == high => high,
            (low, high) => self.gate(Gate::And(low, high)),
        }
    }

    pub fn or(&mut self, a: Wire, b: Wire) -> Wire {
        self.and(a ^ 1, b ^ 1) ^ 1
    }

    fn xor(&mut self, a: Wire, b: Wire) -> Wire {
        let plain = match (a.min(b) & !1, a.max(b) & !1) {
            (low, high) if low == high => FALSE,
            (FALSE, high) => high,
            (low, high) => self.gate(Gate::Xor(low, high)),
        };
        plain ^ ((a ^ b) & 1)
    }

    fn choose(&mut self, condition: Wire, then: &[Wire], otherwise: &[Wire]) -> Vec<Wire> {
        let bit = |(&then, &otherwise): (&Wire, &Wire)| {
            let first = self.and(condition, then);
            let second = self.and(condition ^ 1, otherwise);
            if then == otherwise {
                then
            } else {
                self.or(first, second)
            }
        };
        then.iter().zip(otherwise).map(bit).collect()
    }

    /// The sum and its carry.
    fn add(&mut self, a: &[Wire], b: &[Wire], mut carry: Wire) -> (Vec<Wire>, Wire) {
        let bit = |(&a, &b): (&Wire, &Wire)| {
            let differs = self.xor(a, b);
            let sum = self.xor(differs, carry);
            let both = self.and(a, b);
            let passed = self.and(differs, carry);
            carry = self.or(both, passed);
            sum
        };
        (a.iter().zip(b).map(bit).collect(), carry)
    }

    fn multiply(&mut self, a: &[Wire], b: &[Wire]) -> Vec<Wire> {
        let mut product = vec![FALSE; a.len()];
        for (at, &bit) in b.iter().enumerate().filter(|&(_, &bit)| bit != FALSE) {
            let row: Vec<Wire> = a[..a.len() - at]
                .iter()
                .map(|&a| self.and(a, bit))
                .collect();
            let sum = self.add(&product[at..], &row, FALSE).0;
            product[at..].copy_from_slice(&sum);
        }
        product
    }

    fn divide(&mut self, a: &[Wire], b: &[Wire]) -> (Vec<Wire>, Vec<Wire>) {
        let mut quotient = a.to_vec();
        let mut rest = vec![FALSE; a.len()];
        for at in (0..a.len()).rev() {
            rest.rotate_right(1);
            rest[0] = a[at];
            let (reduced, fits) = self.add(&rest, &inverted(b), TRUE);
            quotient[at] = fits;
            rest = self.choose(fits, &reduced, &rest);
        }
        (quotient, rest)
    }

    fn shift_right(&mut self, a: &[Wire], amount: &[Wire], fill: Wire) -> Vec<Wire> {
        let stages = (a.len().next_power_of_two().ilog2() as usize).min(amount.len());
        let shifted = (0..stages).fold(a.to_vec(), |value, stage| {
            let moved: Vec<Wire> = (0..a.len())
                .map(|bit| value.get(bit + (1 << stage)).copied().unwrap_or(fill))
                .collect();
            self.choose(amount[stage], &moved, &value)
        });
        let is_beyond = amount[stages..]
            .iter()
            .fold(FALSE, |any, &bit| self.or(any, bit));
        self.choose(is_beyond, &vec![fill; a.len()], &shifted)
    }

    fn count_ones(&mut self, a: &[Wire]) -> Vec<Wire> {
        if a.len() == 1 {
            return a.to_vec();
        }
        let (low, high) = a.split_at(a.len().next_power_of_two() / 2);
        let low = self.count_ones(low);
        let mut high = self.count_ones(high);
        high.resize(low.len(), FALSE);
        let (sum, carry) = self.add(&low, &high, FALSE);
        [sum, vec![carry]].concat()
    }
}

fn inverted(wires: &[Wire]) -> Vec<Wire> {
    wires.iter().map(|wire| wire ^ 1).collect()
}

fn reversed(wires: &[Wire]) -> Vec<Wire> {
    wires.iter().rev().copied().collect()
}

fn number(value: usize, width: usize) -> Vec<Wire> {
    (0..width)
        .map(|bit| value.checked_shr(bit as u32).unwrap_or(0) as Wire & 1)
        .collect()
}
