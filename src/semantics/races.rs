//! What a run may do to memory that leaves its result open, though each access by itself is defined.

use hashbrown::HashMap;

use super::execute::{Execution, Touch};
use super::inputs::Address;
use crate::mir::{Base, Function, Opcode};

/// The first such thing, in words.
pub(super) fn find(function: &Function, run: &Execution) -> Option<&'static str> {
    let touches = || {
        run.lanes
            .iter()
            .flat_map(|lane| lane.touches.iter().map(|touch| (lane.index, touch)))
    };
    let reads_stored = |touch: &Touch| {
        touch
            .addresses()
            .any(|address| run.memory.contains_key(&address))
    };
    // LLVM calls incoming arguments invariant, and yet a tail call overwrites them.
    let is_constant = |touch: &Touch| {
        touch.access.is_invariant() && !matches!(touch.access.mem.base, Base::FixedStack(_))
    };
    if touches().any(|(_, touch)| is_constant(touch) && !touch.is_store && reads_stored(touch)) {
        return Some("the input writes memory that it says is invariant");
    }
    // Between two events, such as barriers, every access to a stored byte is held against the first store there.
    let mut first_stores: HashMap<(usize, Address), (u32, &Touch)> = HashMap::new();
    let mut is_shared = HashMap::new();
    for (lane, touch) in touches().filter(|(_, touch)| touch.is_store) {
        for address in touch.addresses() {
            let key = (touch.wave_epoch, address);
            let first = first_stores.entry(key).or_insert((lane, touch));
            *is_shared.entry(key).or_insert(false) |= first.0 != lane;
        }
    }
    let races = |(lane, touch): (u32, &Touch)| {
        touch.addresses().any(|address| {
            let key = (touch.wave_epoch, address);
            let store = first_stores
                .get(&key)
                .filter(|store| store.0 != lane || is_shared[&key]);
            store.is_some_and(|store| !is_ordered(function, store.1, touch))
        })
    };
    touches()
        .any(races)
        .then_some("lanes of the input race for a byte")
}

/// Whether a pass must leave the lanes' turns at these two accesses as they are. Lanes take turns in order, so that holds
/// for atomics, and for one store to one place.
fn is_ordered(function: &Function, store: &Touch, other: &Touch) -> bool {
    // A move is many stores, and each lane may make them in its own direction.
    let is_move = |inst| function.inst(inst).opcode == Opcode::Memmove;
    if store.access.inst.is_some_and(is_move) {
        return false;
    }
    let is_atomic = |touch: &Touch| touch.access.is_update || touch.access.mem.is_atomic();
    let is_same = std::ptr::eq(store.access, other.access)
        && store.address == other.address
        && store.bytes == other.bytes;
    is_atomic(store) && is_atomic(other) || is_same
}
