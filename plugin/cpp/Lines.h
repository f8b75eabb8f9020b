// Keeps source lines where a debugger can stop at them.
//
// What a combiner makes of two instructions has the location of the second, so
// the line of the first may be left with no code. If two or more instructions
// came of the pair, the earliest is given back to that line.

#ifndef GMIR_LINES_H
#define GMIR_LINES_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/CodeGen/MachineFunction.h"

namespace gmir {

/// Serves one function.
class Lines {
public:
  void afterTranslator(const llvm::MachineFunction &MF);
  void afterSelector(llvm::MachineFunction &MF) const;

private:
  /// By an instruction's location, those of the values in its block that it
  /// alone reads.
  llvm::DenseMap<const llvm::DILocation *,
                 llvm::SmallVector<const llvm::DILocation *, 1>>
      Feeders;
};

} // namespace gmir

#endif
