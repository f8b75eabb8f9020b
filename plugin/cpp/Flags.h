// The plugin's flags. `docs/plugin.md` says what each does.

#ifndef GMIR_FLAGS_H
#define GMIR_FLAGS_H

#include "llvm/IR/Function.h"
#include "llvm/Support/CommandLine.h"

namespace gmir::flags {

extern llvm::cl::opt<std::string> Passes, Rules, AddRules, Records;
extern llvm::cl::opt<bool> Validate, Explain;
extern llvm::cl::list<std::string> ValidateLlvm, Disable;

/// `-gmir-limit`, or a negative number without it.
int64_t limit();

/// Whether `-gmir-only` and `-gmir-only-in` let gmir take the function.
bool isWanted(const llvm::Function &IR);

/// Adds the flags in `GMIR_FLAGS` to those of the command line, once.
void readEnvironment();

} // namespace gmir::flags

#endif
