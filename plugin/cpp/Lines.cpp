#include "Lines.h"

#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"

using namespace llvm;
using namespace gmir;

namespace {

/// A line of one function, in one of the places where that is inlined.
using Line = std::tuple<const DISubprogram *, const DILocation *, unsigned>;

Line lineOf(const DILocation &At) {
  return {At.getScope()->getSubprogram(), At.getInlinedAt(), At.getLine()};
}

/// Null for an instruction that has no line.
const DILocation *locationOf(const MachineInstr &Inst) {
  const DILocation *At = Inst.getDebugLoc();
  return At && At->getLine() && !Inst.isDebugInstr() ? At : nullptr;
}

} // namespace

void Lines::afterTranslator(const MachineFunction &MF) {
  const MachineRegisterInfo &MRI = MF.getRegInfo();
  for (const MachineBasicBlock &Block : MF) {
    for (const MachineInstr &Inst : Block) {
      const DILocation *At = locationOf(Inst);
      for (const MachineOperand &Use : Inst.all_uses()) {
        const Register Value = Use.getReg();
        if (!At || !Value.isVirtual() || !MRI.hasOneNonDBGUse(Value))
          continue;
        const MachineInstr *Maker = MRI.getVRegDef(Value);
        if (!Maker || Maker->getParent() != &Block || Maker->isCopy())
          continue;
        const DILocation *From = locationOf(*Maker);
        if (From && lineOf(*From) != lineOf(*At))
          Feeders[At].push_back(From);
      }
    }
  }
}

void Lines::afterSelector(MachineFunction &MF) const {
  // Copies and their like may yet go, so they do not count as code.
  auto IsCode = [](const MachineInstr &Inst) {
    return locationOf(Inst) && !Inst.isTransient();
  };
  DenseMap<Line, unsigned> Sizes;
  for (const MachineBasicBlock &Block : MF)
    for (const MachineInstr &Inst : make_filter_range(Block, IsCode))
      ++Sizes[lineOf(*Inst.getDebugLoc())];

  for (MachineBasicBlock &Block : MF) {
    for (MachineInstr &Inst : make_filter_range(Block, IsCode)) {
      const DILocation *At = Inst.getDebugLoc();
      const auto Found = Feeders.find(At);
      // Arithmetic alone is regrouped. A call or a fault must show its own
      // line.
      const bool IsArithmetic = !Inst.mayLoadOrStore() && !Inst.isCall() &&
                                !Inst.isTerminator() &&
                                !Inst.hasUnmodeledSideEffects();
      if (Found == Feeders.end() || !IsArithmetic || Sizes[lineOf(*At)] < 2)
        continue;
      const auto *Lost = find_if(Found->second, [&](const DILocation *From) {
        return !Sizes.lookup(lineOf(*From));
      });
      if (Lost == Found->second.end())
        continue;
      Inst.setDebugLoc(*Lost);
      --Sizes[lineOf(*At)];
      ++Sizes[lineOf(**Lost)];
    }
  }
}
