//! Writes a function whose inputs come from one buffer and whose results go to another.

use std::fmt::{self, Write};

/// An integer or float type: a scalar if it has one lane.
#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub bits: u32,
    pub lanes: u32,
}

impl Shape {
    pub fn scalar(bits: u32) -> Shape {
        Shape { bits, lanes: 1 }
    }

    pub fn of(self, bits: u32) -> Shape {
        Shape { bits, ..self }
    }

    pub fn total(self) -> u32 {
        self.bits * self.lanes
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.lanes == 1 {
            write!(f, "s{}", self.bits)
        } else {
            write!(f, "<{} x s{}>", self.lanes, self.bits)
        }
    }
}

#[derive(Default)]
pub struct Body {
    lines: String,
    registers: u32,
    slots: u32,
}

impl Body {
    pub fn line(&mut self, text: &str) {
        writeln!(self.lines, "    {text}").unwrap();
    }

    pub fn define(&mut self, types: &[&dyn fmt::Display], text: &str) -> Vec<String> {
        let names: Vec<String> = (self.registers..)
            .take(types.len())
            .map(|number| format!("%{number}"))
            .collect();
        self.registers += types.len() as u32;
        let defs: Vec<String> = names
            .iter()
            .zip(types)
            .map(|(name, ty)| format!("{name}:_({ty})"))
            .collect();
        self.line(&format!("{} = {text}", defs.join(", ")));
        names
    }

    pub fn value(&mut self, ty: impl fmt::Display, text: &str) -> String {
        self.define(&[&ty], text).remove(0)
    }

    pub fn constant(&mut self, shape: Shape, value: impl fmt::Display) -> String {
        let lane = self.value(
            Shape::scalar(shape.bits),
            &format!("G_CONSTANT i{} {value}", shape.bits),
        );
        match shape.lanes {
            1 => lane,
            lanes => self.value(
                shape,
                &format!("G_BUILD_VECTOR {}", vec![lane; lanes as usize].join(", ")),
            ),
        }
    }

    fn slot(&mut self, buffer: &str) -> String {
        self.slots += 1;
        let offset = self.constant(Shape::scalar(64), self.slots * 0x4000);
        self.value("p1", &format!("G_PTR_ADD {buffer}, {offset}"))
    }

    pub fn input(&mut self, shape: Shape) -> String {
        let address = self.slot("%inputs");
        self.value(
            shape,
            &format!("G_LOAD {address} :: (load ({shape}), align 16, addrspace 1)"),
        )
    }

    /// An input below `limit`, so that a shift or an index is not poison.
    pub fn input_below(&mut self, shape: Shape, limit: u32) -> String {
        let value = self.input(shape);
        let mask = self.constant(shape, (1u32 << limit.ilog2()) - 1);
        self.value(shape, &format!("G_AND {value}, {mask}"))
    }

    pub fn output(&mut self, shape: Shape, value: &str) {
        let address = self.slot("%outputs");
        self.line(&format!(
            "G_STORE {value}, {address} :: (store ({shape}), align 16, addrspace 1)"
        ));
    }

    /// Stores the results of `opcode` on `operands`.
    pub fn apply_to(&mut self, opcode: &str, results: &[Shape], operands: &[String]) {
        let types: Vec<&dyn fmt::Display> = results.iter().map(|shape| shape as _).collect();
        let values = self.define(&types, &format!("{opcode} {}", operands.join(", ")));
        results
            .iter()
            .zip(values)
            .for_each(|(&shape, value)| self.output(shape, &value));
    }

    /// Stores the results of `opcode` on fresh inputs, and then on `tail` if that is not empty.
    pub fn apply(&mut self, opcode: &str, results: &[Shape], inputs: &[Shape], tail: &str) {
        let mut operands: Vec<String> = inputs.iter().map(|&shape| self.input(shape)).collect();
        operands.extend(Some(tail.to_owned()).filter(|tail| !tail.is_empty()));
        self.apply_to(opcode, results, &operands);
    }

    pub fn function(&self, name: &str) -> String {
        format!(
            "---\nname: {name}\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    liveins: $vgpr0_vgpr1, $vgpr2_vgpr3, $vgpr4, $sgpr32\n    \
             %inputs:_(p1) = COPY $vgpr0_vgpr1\n    %outputs:_(p1) = COPY $vgpr2_vgpr3\n{}    S_ENDPGM 0\n...\n",
            self.lines
        )
    }
}
