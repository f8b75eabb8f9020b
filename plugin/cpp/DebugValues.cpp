// LLVM 22 cannot choose a bank for a debug value on AMDGPU, and gives up on the
// whole function. `-g` would thus change the selector, and with it the code. So
// debug values lose their registers before that pass, and get them back after.

#include "DebugValues.h"

#include "llvm/CodeGen/GlobalISel/RegBankSelect.h"
#include "llvm/CodeGen/GlobalISel/Utils.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/LegacyPassManager.h"

using namespace llvm;

namespace {

/// Bank selection moves debug instructions but erases none, so the operands
/// stay valid unless it fails.
using Hidden = std::vector<std::pair<MachineOperand *, Register>>;

struct Cache : ImmutablePass {
  static char ID;
  Cache() : ImmutablePass(ID) {}
  StringRef getPassName() const override { return "gmir: debug values"; }

  Hidden Operands;
  /// `Restore` is in the pipeline.
  bool WillBeRestored = false;
};

class CachingPass : public MachineFunctionPass {
protected:
  using MachineFunctionPass::MachineFunctionPass;

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    Usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }
};

struct Hide : CachingPass {
  static char ID;
  Hide() : CachingPass(ID) {}

  bool runOnMachineFunction(MachineFunction &MF) override {
    Cache *Shared = getAnalysisIfAvailable<Cache>();
    if (!MF.getFunction().getSubprogram() || !Shared || !Shared->WillBeRestored)
      return false;
    for (MachineBasicBlock &Block : MF)
      for (MachineInstr &Inst : Block)
        if (Inst.isDebugValue())
          hide(Inst, Shared->Operands);
    return true;
  }

  static void hide(MachineInstr &Inst, Hidden &Operands) {
    for (MachineOperand &Operand : Inst.debug_operands()) {
      if (Operand.isReg() && Operand.getReg().isVirtual()) {
        Operands.emplace_back(&Operand, Operand.getReg());
        Operand.setReg(Register());
      }
    }
  }
};

struct Restore : CachingPass {
  static char ID;
  Restore() : CachingPass(ID) {}

  bool doInitialization(Module &Loaded) override {
    if (Cache *Shared = getAnalysisIfAvailable<Cache>())
      Shared->WillBeRestored = true;
    return MachineFunctionPass::doInitialization(Loaded);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    Cache *Shared = getAnalysisIfAvailable<Cache>();
    if (!Shared || Shared->Operands.empty())
      return false;
    const Hidden Operands = std::exchange(Shared->Operands, {});
    if (MF.getProperties().hasFailedISel())
      return false;
    for (auto [Operand, Reg] : Operands)
      if (MF.getRegInfo().hasOneDef(Reg))
        Operand->setReg(Reg);
    return true;
  }
};

char Cache::ID, Hide::ID, Restore::ID;

const RegisterPass<Hide> RegisteredHide("gmir-hide-debug-values",
                                        "gmir: hide debug values");
const RegisterPass<Restore> RegisteredRestore("gmir-restore-debug-values",
                                              "gmir: restore debug values");

} // namespace

void gmir::protectDebugValues(PassManagerBase &Manager,
                              TargetPassConfig &Config) {
  const PassInfo *Before =
      Pass::lookupPassInfo(StringRef("amdgpu-global-isel-divergence-lowering"));
  if (!Before)
    return;
  Manager.add(new Cache());
  Config.insertPass(Before->getTypeInfo(), &Hide::ID);
  Config.insertPass(&RegBankSelect::ID, &Restore::ID);
}
