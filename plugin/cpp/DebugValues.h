#ifndef GMIR_DEBUGVALUES_H
#define GMIR_DEBUGVALUES_H

namespace llvm {
class TargetPassConfig;
namespace legacy {
class PassManagerBase;
} // namespace legacy
} // namespace llvm

namespace gmir {

/// Adds the passes that take debug values past AMDGPU's bank selection.
void protectDebugValues(llvm::legacy::PassManagerBase &Manager,
                        llvm::TargetPassConfig &Config);

} // namespace gmir

#endif
