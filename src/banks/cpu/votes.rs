//! Chooses a bank for the values that may lie in either: what is loaded, selected, copied or merged by a PHI.
//!
//! Such values that flow into each other form a *web*, which lies in one bank. Each instruction that gives the web a
//! value or takes one from it votes for its own bank, and a tie goes to the general one.

use cranelift_entity::EntityRef;

use crate::mir::Reg;
use crate::rules::banks::{Bank, Files};

#[derive(Clone, Copy, PartialEq)]
enum Home {
    /// No instruction defines it.
    Nowhere,
    Free,
    In(Bank),
}

#[derive(Clone, Copy)]
struct Value {
    home: Home,
    /// The votes for floats, less the others. Only that of a web's root counts.
    lean: i32,
    /// The way to the root.
    parent: u32,
}

#[derive(Default)]
pub(super) struct Votes {
    /// By register.
    values: Vec<Value>,
    /// Pairs between which a value flows.
    links: Vec<[Reg; 2]>,
    files: Files,
    has_floats: bool,
}

impl Votes {
    pub fn reset(&mut self, reg_count: usize, files: Files) {
        let value = |parent| Value {
            home: Home::Nowhere,
            lean: 0,
            parent,
        };
        self.values.clear();
        self.values.extend((0..reg_count as u32).map(value));
        self.links.clear();
        self.files = files;
        self.has_floats = false;
    }

    /// With no bank, the votes choose one.
    #[inline]
    pub fn define(&mut self, reg: Reg, bank: Option<Bank>) {
        self.has_floats |= bank.is_some_and(|it| it != self.files.general);
        self.values[reg.index()].home = bank.map_or(Home::Free, Home::In);
    }

    #[inline]
    pub fn vote(&mut self, reg: Reg, bank: Bank) {
        self.has_floats |= bank != self.files.general;
        self.values[reg.index()].lean += if bank == self.files.floats { 1 } else { -1 };
    }

    #[inline]
    pub fn link(&mut self, one: Reg, other: Reg) {
        self.links.push([one, other]);
    }

    /// Whether any bank but the general one was named.
    pub fn has_floats(&self) -> bool {
        self.has_floats
    }

    /// Counts the votes. Every register must have been defined.
    pub fn settle(&mut self) {
        if !self.has_floats {
            return;
        }
        for at in 0..self.links.len() {
            let [one, other] = self.links[at].map(|reg| self.root(reg));
            match [one, other].map(|reg| self.values[reg.index()].home) {
                [Home::Free, Home::Free] if one != other => {
                    self.values[one.index()].lean += self.values[other.index()].lean;
                    self.values[other.index()].parent = one.as_u32();
                }
                [Home::Free, Home::In(bank)] => self.vote(one, bank),
                [Home::In(bank), Home::Free] => self.vote(other, bank),
                _ => {}
            }
        }
        for index in 0..self.values.len() {
            if self.values[index].home == Home::Free {
                let root = self.root(Reg::new(index));
                if self.values[root.index()].lean > 0 {
                    self.values[index].home = Home::In(self.files.floats);
                }
            }
        }
    }

    /// Halves the way as it goes.
    fn root(&mut self, reg: Reg) -> Reg {
        let mut at = reg.index();
        while self.values[at].parent as usize != at {
            let above = self.values[self.values[at].parent as usize].parent;
            self.values[at].parent = above;
            at = above as usize;
        }
        Reg::new(at)
    }

    /// Once the votes are counted.
    #[inline]
    pub fn home(&self, reg: Reg) -> Bank {
        match self.values[reg.index()].home {
            Home::In(bank) => bank,
            Home::Free | Home::Nowhere => self.files.general,
        }
    }

    /// That of each register in turn, if it is defined.
    pub fn homes(&self) -> impl Iterator<Item = Option<Bank>> {
        let values = self.values.iter().enumerate();
        values.map(|(index, it)| (it.home != Home::Nowhere).then(|| self.home(Reg::new(index))))
    }
}
