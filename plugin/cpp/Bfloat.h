// `bfloat`, which LLVM's translator refuses, as MIR cannot tell it from `half`.
// The translator is shown a draft of the function that has none.

#ifndef GMIR_BFLOAT_H
#define GMIR_BFLOAT_H

#include "Draft.h"

#include "llvm/CodeGen/MachineFunction.h"

namespace gmir::bfloat {

/// Whether it is a `bfloat`, or has one among its lanes or members.
bool isIn(const llvm::Type *Ty);
bool isIn(const llvm::Instruction &Inst);
bool isIn(const llvm::Function &IR);

// BfloatArithmetic.cpp

/// Whether `computeInSingles` knows the instruction, which has a `bfloat`.
bool isArithmetic(const llvm::Instruction &Inst);
/// With `RoundsPairs`, the machine has an instruction that rounds two singles.
void computeInSingles(Draft &Changes, llvm::Instruction &Inst,
                      bool RoundsPairs);
/// The singles that have these values, and the way back for such singles.
llvm::Value *widen(llvm::IRBuilderBase &Builder, llvm::Value *Narrow);
llvm::Value *upperHalf(llvm::IRBuilderBase &Builder, llvm::Value *Wide);

// Bfloat.cpp

/// Leaves no value of the function with a `bfloat` in its type. An intrinsic or
/// an atomic update that is not arithmetic then looks like that for halves.
void hide(Draft &Changes, llvm::MachineFunction &MF, bool RoundsPairs);

// BfloatTwins.cpp

bool canCallTwin(const llvm::CallInst &Call);
/// Calls the intrinsic for halves in the place of that for `bfloat`s.
void callTwin(Draft &Changes, llvm::CallInst &Call);
/// These turn selected twins back. They fail if one is missing, or if the
/// function has the same operation on true halves.
bool restoreIntrinsic(llvm::MachineFunction &MF, llvm::Intrinsic::ID Id);
bool restoreAtomicSums(llvm::MachineFunction &MF);

} // namespace gmir::bfloat

#endif
