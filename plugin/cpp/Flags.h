// The plugin's flags. `docs/plugin.md` says what each does.

#ifndef GMIR_FLAGS_H
#define GMIR_FLAGS_H

#include "llvm/Support/CommandLine.h"

namespace gmir::flags {

extern llvm::cl::opt<std::string> Passes, Rules;
extern llvm::cl::opt<bool> Validate, Explain;
extern llvm::cl::list<std::string> ValidateLlvm, Disable;

/// `-gmir-limit`, or a negative number without it.
int64_t limit();

/// Whether `-gmir-only` lets gmir take the function of this name.
bool isWanted(llvm::StringRef Function);

} // namespace gmir::flags

#endif
