// LLVM's passes that work on generic instructions, by their names in
// `-run-pass`.

#ifndef GMIR_GENERIC_PASSES_H
#define GMIR_GENERIC_PASSES_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/PassInfo.h"

namespace gmir {

/// A set of them, with a bit for each.
using PassSet = uint64_t;

bool isGenericPass(llvm::StringRef Name);

/// Those of all targets. The first call goes through a thousand names, which
/// most compiles can do without.
llvm::ArrayRef<const llvm::PassInfo *> genericPasses();

/// Empty if LLVM has no such pass.
PassSet passSetOf(llvm::StringRef Name);

} // namespace gmir

#endif
