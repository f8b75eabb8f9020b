// Makes up for a call lowering that knows only the plainest calls, as x86's
// does.

#ifndef GMIR_CALLS_H
#define GMIR_CALLS_H

#include "Draft.h"
#include "Names.h"

#include "llvm/CodeGen/MachineFunction.h"

namespace gmir::calls {

/// Whether `makePlain` would change it.
bool isUnusual(const llvm::CallBase &Call);

/// Shows a call of a `fastcc` function as one of C's convention, and a result
/// of two words as one integer. The target must pass each of these alike. A
/// call of `sqrt` that has no effects becomes the intrinsic.
void makePlain(Draft &Changes, llvm::CallBase &Call);

/// In a function that has just been translated, turns each `tail` call that
/// needs nothing of the caller's frame into a jump.
void makeJumps(llvm::MachineFunction &MF, Names &Dictionary);

} // namespace gmir::calls

#endif
