//! Writes the body of a small function, line by line.

use std::fmt::Write;

use crate::mir::Ty;

#[derive(Default)]
pub(super) struct Body {
    text: String,
    /// How many virtual registers have been used.
    pub registers: usize,
}

impl Body {
    /// Writes one instruction, and returns the names of its results.
    pub fn define(&mut self, types: &[Ty], operation: &str) -> Vec<String> {
        let mut names = Vec::new();
        self.text += "    ";
        for (index, ty) in types.iter().enumerate() {
            let name = format!("%{}", self.registers);
            let separator = if index + 1 < types.len() { ", " } else { " = " };
            _ = write!(self.text, "{name}:_({ty}){separator}");
            self.registers += 1;
            names.push(name);
        }
        _ = writeln!(self.text, "{}", operation.trim());
        names
    }

    pub fn one(&mut self, ty: Ty, operation: &str) -> String {
        self.define(&[ty], operation).concat()
    }

    /// What `operation` gives, in each lane.
    pub fn splat(&mut self, ty: Ty, operation: &str) -> String {
        let lane = self.one(ty.lane(), operation);
        if !ty.is_vector() {
            return lane;
        }
        let lanes = vec![lane; ty.lanes() as usize].join(", ");
        self.one(ty, &format!("G_BUILD_VECTOR {lanes}"))
    }

    pub fn start_block(&mut self, number: usize) {
        _ = writeln!(self.text, "  bb.{number}:");
    }

    /// A `.mir` document with one function, `sample`.
    pub fn into_document(self, header: &str) -> String {
        let body = self.text;
        format!("---\nname: sample\n{header}body: |\n  bb.0:\n{body}...\n")
    }
}
