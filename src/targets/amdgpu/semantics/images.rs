//! Image and ray operations are opaque. An intrinsic and the opcode that it becomes are stated as one function or
//! effect, with the same operands and results, however these lie in registers.

use std::fmt::Display;

use super::buffers::{immediates, lanes_in, registers, set_lanes};
use super::has;
use crate::mir::{Opcode, Operand, Ty};
use crate::semantics::{Step, Value};

pub(super) fn define(step: &Step, name: &str) -> bool {
    match name {
        "image.bvh.intersect.ray" | "G_AMDGPU_BVH_INTERSECT_RAY" => intersect_ray(step),
        "image.bvh.dual.intersect.ray" | "G_AMDGPU_BVH_DUAL_INTERSECT_RAY" => {
            intersect_wide_node(step, "two nodes")
        }
        "image.bvh8.intersect.ray" | "G_AMDGPU_BVH8_INTERSECT_RAY" => {
            intersect_wide_node(step, "eight children")
        }
        _ if name.starts_with("image.") => match Access::of(step, name) {
            Some(access) => access.define(step),
            None => step.observe_operands(),
        },
        _ => match Access::of_half_gather(step, name) {
            Some(access) => access.gather_halves(step),
            None => return false,
        },
    }
    true
}

/// The bits of `values`, end to end.
fn joined<'g>(step: &Step<'g>, values: &[Value<'g>]) -> Value<'g> {
    let bits = values.iter().map(|value| value.ty().bits()).sum();
    step.concat(Ty::scalar(bits), values)
}

/// Some function of the ray, in the intrinsic's order, and the resource.
fn intersect_ray(step: &Step) {
    let mut all = joined(step, &registers(step));
    let has_halves = step.opcode() == Opcode::Target && immediates(step).last() == Some(&1);
    if has_halves && has(step, "gfx11") && all.ty().bits() > 224 {
        // Before the resource come three words, each with a half of the inverse below one of the direction.
        let start = all.ty().bits() - 224;
        let mut parts = vec![all.slice(0, Ty::scalar(start))];
        parts.extend([16, 48, 80, 0, 32, 64].map(|at| all.slice(start + at, Ty::S16)));
        parts.push(all.slice(start + 96, Ty::scalar(128)));
        all = joined(step, &parts);
    }
    step.set_result(0, step.opaque("ray", step.result_ty(0), &[all]));
}

fn intersect_wide_node(step: &Step, label: &str) {
    let mut operands = registers(step);
    if step.opcode() == Opcode::Target && operands.len() > 1 {
        // The extent and the byte that masks instances share a register.
        let limits = operands[1];
        operands.splice(1..2, [limits.slice(0, Ty::S32), limits.slice(32, Ty::S8)]);
    }
    for index in 0..3 {
        let name = format!("{label} {index}");
        step.set_result(index, step.opaque(&name, step.result_ty(index), &operands));
    }
}

/// An image access, as its intrinsic states it.
struct Access<'g> {
    name: String,
    /// The word after `image.`.
    kind: String,
    data: Vec<Value<'g>>,
    /// The parts of the address, then the resource and any sampler.
    place: Vec<Value<'g>>,
    /// The channel mask, unless it is an atomic, and at the end the status control and the cache policy.
    immediates: Vec<i64>,
}

impl<'g> Access<'g> {
    /// The opcodes still name the intrinsic, and end in one more immediate.
    fn of(step: &Step<'g>, name: &str) -> Option<Access<'g>> {
        let is_opcode = step.opcode() == Opcode::Target;
        let words: Vec<&str> = name.split('.').collect();
        let kind = words[1];
        let is_swap = words.contains(&"cmpswap");
        let data_count = match kind {
            "atomic" if is_swap && !is_opcode => 2,
            "atomic" | "store" => 1,
            _ => 0,
        };
        let has_sampler = matches!(kind, "sample" | "gather4" | "getlod");
        let regs = registers(step);
        let (data, rest) = regs.split_at_checked(data_count)?;
        let (address, descriptors) =
            rest.split_at(rest.len().checked_sub(1 + usize::from(has_sampler))?);
        let mut immediates = immediates(step);
        let mut place = address.to_vec();
        if is_opcode && !address.is_empty() {
            // A `$noreg` stands for each operand that packing has freed.
            let freed = step
                .operands()
                .iter()
                .filter(|it| matches!(it, Operand::Physical(..)));
            let count = address.len() + freed.count() - usize::from(is_swap);
            place = address_parts(&words, joined(step, address), count, immediates.pop()?);
        }
        place.extend(descriptors);
        Some(Access {
            name: name.to_owned(),
            kind: kind.to_owned(),
            data: data.to_vec(),
            place,
            immediates,
        })
    }

    /// The machine's instruction, such as `IMAGE_GATHER4_C_L_V4_V4`, where it has no status and gives halves.
    fn of_half_gather(step: &Step<'g>, opcode: &str) -> Option<Access<'g>> {
        let (modifiers, _) = opcode.strip_prefix("IMAGE_GATHER4")?.split_once("_V4_V")?;
        let [channel, unnormalized, policy, short, 0, 0, layers, -1] = immediates(step)[..] else {
            return None;
        };
        let [address, image, sampler] = registers(step)[..] else {
            return None;
        };
        let modifiers = modifiers.to_lowercase().replace('_', ".");
        let (dimension, coordinates) = if layers == 0 {
            ("2d", 2)
        } else {
            ("2darray", 3)
        };
        let name = format!("image.gather4{modifiers}.{dimension}");
        let words: Vec<&str> = name.split('.').collect();
        let has_part = |word: &&&str| ["o", "b", "c", "l", "cl"].contains(word);
        let count = coordinates + words.iter().filter(has_part).count();
        let mut place = address_parts(&words, joined(step, &[address]), count, short & 1);
        place.extend([image, sampler]);
        Some(Access {
            name,
            kind: "gather4".to_owned(),
            data: Vec::new(),
            place,
            immediates: vec![channel, unnormalized, 0, policy],
        })
    }

    /// Before GFX10, only the resource tells a cube from an array.
    fn label(&self, step: &Step) -> String {
        let name = match has(step, "gfx10") {
            true => self.name.clone(),
            false => self.name.replace(".cube", ".2darray"),
        };
        format!("{name} {:?}", self.immediates)
    }

    fn fetch(&self, step: &Step<'g>, part: impl Display, bits: u32) -> Value<'g> {
        let label = format!("{} {part}", self.label(step));
        step.opaque(&label, Ty::scalar(bits), &self.place)
    }

    /// Two of the four registers are written.
    fn gather_halves(self, step: &Step<'g>) {
        let channels = [0, 1, 2, 3].map(|channel| self.fetch(step, channel, 16));
        step.set_result(0, step.extend(Opcode::Anyext, joined(step, &channels), 128));
    }

    fn define(mut self, step: &Step<'g>) {
        match self.kind.as_str() {
            "atomic" => {
                self.place.push(joined(step, &self.data));
                let old = step.observe(&self.label(step), &self.place, &[step.result_ty(0)]);
                step.set_result(0, old[0]);
            }
            _ if self.immediates.len() < 3 => step.observe_operands(),
            "store" => self.store(step),
            _ if step.result_ty(0).is_none() => {
                step.observe(&self.label(step), &self.place, &[]);
            }
            _ => self.load(step),
        }
    }

    /// The size of a channel in a register of type `ty`.
    fn channel_bits(step: &Step, ty: Ty) -> u32 {
        let is_short = match step.inst().filter(|_| step.opcode() == Opcode::Target) {
            Some(inst) => step.function().opcode_name(inst).ends_with("D16"),
            None => ty.lane_bits() == 16,
        };
        if is_short { 16 } else { 32 }
    }

    fn store(mut self, step: &Step<'g>) {
        let mut data = self.data[0];
        let bits = Access::channel_bits(step, data.ty());
        let mut count = self.immediates[0].count_ones().min(data.ty().lanes());
        if let Some(mem) = step.mem() {
            count = count.min(mem.ty.lanes());
        }
        // GFX8.1 packs halves into a register that has a word for each.
        if bits == 16 && data.ty().lane_bits() == 32 && has(step, "image_store_d16_bug") {
            data = data.cast(Ty::vector(2 * data.ty().lanes(), Ty::S16));
        }
        self.place.extend(lanes_in(data, count, bits));
        step.observe(&self.label(step), &self.place, &[]);
    }

    fn load(mut self, step: &Step<'g>) {
        let is_opcode = step.opcode() == Opcode::Target;
        let asks_for_status = self.immediates[self.immediates.len() - 2] & 3 != 0;
        let has_status = asks_for_status && (is_opcode || !step.result_ty(1).is_none());
        if has_status && self.immediates[0] == 0 {
            self.immediates[0] = 1;
        }
        let gathers = self.kind == "gather4" || self.name.starts_with("image.msaa.load.2d");
        let count = if gathers {
            4
        } else {
            self.immediates[0].count_ones()
        };
        if count == 0 {
            return step.set_result(0, step.undefined(step.result_ty(0)));
        }
        let bits = Access::channel_bits(step, step.result_ty(0));
        let channels: Vec<Value> = (0..count)
            .map(|channel| self.fetch(step, channel, bits))
            .collect();
        let status = self.fetch(step, "status", 32);
        set_lanes(step, &channels, status, is_opcode && has_status);
    }
}

/// The first `count` parts of an address. Bit 0 of `flags` makes the coordinates and the bias 16 bits long, and bit 1
/// the gradients.
fn address_parts<'g>(
    words: &[&str],
    packed: Value<'g>,
    count: usize,
    flags: i64,
) -> Vec<Value<'g>> {
    let has = |word: &str| words.contains(&word);
    let size = |flag: i64| if flags & flag == 0 { 32 } else { 16 };
    let axes = [("1d", 1), ("1darray", 1), ("3d", 3)]
        .iter()
        .find(|row| has(row.0))
        .map_or(2, |row| row.1);
    let gradients = if has("d") || has("cd") { axes } else { 0 };
    // Runs of parts, each with its size. Every run starts a new word.
    let runs = [
        (u32::from(has("o")), 32),
        (has("b").into(), size(1)),
        (has("c").into(), 32),
        (gradients, size(2)),
        (gradients, size(2)),
        (4, size(1)),
    ];
    let mut parts = Vec::new();
    let mut at = 0;
    for (length, bits) in runs {
        for index in (0..length).take(count - parts.len()) {
            parts.push(packed.slice(at + index * bits, Ty::scalar(bits)));
        }
        at += (length * bits).next_multiple_of(32);
    }
    parts
}
