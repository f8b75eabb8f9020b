// Keeps passes of LLVM's out of the pipeline, or puts others in their place.

#ifndef GMIR_TAKEOVER_H
#define GMIR_TAKEOVER_H

#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"

#include <functional>

namespace gmir {

/// Stands between a pipeline's configuration and its pass manager. A pass that
/// never reaches the manager costs nothing, and neither do its analyses.
class Takeover : public llvm::legacy::PassManagerBase {
public:
  /// Gets each pass with its name in `-run-pass`, and gives the one to add in
  /// its place, or null.
  using Filter = std::function<llvm::Pass *(llvm::Pass *, llvm::StringRef)>;

  /// It must live until `Config` has added its last pass.
  Takeover(llvm::TargetPassConfig &Config, Filter Choose);

  void add(llvm::Pass *Offered) override;

private:
  llvm::legacy::PassManagerBase &Manager;
  Filter Choose;
};

} // namespace gmir

#endif
