// LLVM's selector has no pattern with a `bfloat` in it, and generic MIR cannot
// say that an atomic sum is of such. So these operations are selected as their
// *twins* for halves, whose instructions differ only in their names.

#include "Bfloat.h"

#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace gmir;

namespace {

std::string replaced(StringRef Text, StringRef Old, StringRef New) {
  SmallVector<StringRef> Pieces;
  Text.split(Pieces, Old);
  return join(Pieces, New);
}

Intrinsic::ID twinOf(Intrinsic::ID Id) {
  return Intrinsic::lookupIntrinsicID(
      replaced(Intrinsic::getBaseName(Id), ".bf16", ".f16"));
}

Type *withHalves(Type *Ty) {
  return bfloat::isIn(Ty)
             ? Ty->getWithNewType(Type::getHalfTy(Ty->getContext()))
             : Ty;
}

/// Gives each instruction whose name is `Wanted` the opcode for `bfloat`, and
/// counts them. Gives nothing if one has no such opcode.
std::optional<size_t> rename(MachineFunction &MF,
                             function_ref<bool(StringRef)> Wanted) {
  const TargetInstrInfo &Info = *MF.getSubtarget().getInstrInfo();
  DenseMap<unsigned, unsigned> Renamed;
  size_t Count = 0;
  for (MachineBasicBlock &Block : MF)
    for (MachineInstr &Inst : Block) {
      const StringRef Name = Info.getName(Inst.getOpcode());
      if (!Wanted(Name))
        continue;
      const auto [Entry, IsNew] = Renamed.try_emplace(Inst.getOpcode(), 0);
      unsigned &Opcode = Entry->second;
      const std::string Sought = replaced(Name, "_F16", "_BF16");
      while (IsNew && Opcode < Info.getNumOpcodes() &&
             Info.getName(Opcode) != Sought)
        ++Opcode;
      if (Opcode == Info.getNumOpcodes() ||
          Info.get(Opcode).getNumOperands() != Inst.getDesc().getNumOperands())
        return std::nullopt;
      Inst.setDesc(Info.get(Opcode));
      ++Count;
    }
  return Count;
}

bool isAtomicArithmetic(const Instruction &Inst) {
  if (const auto *Update = dyn_cast<AtomicRMWInst>(&Inst))
    return Update->isFloatingPointOperation();
  const auto *Call = dyn_cast<IntrinsicInst>(&Inst);
  return Call && Intrinsic::getBaseName(Call->getIntrinsicID())
                     .ends_with("atomic.fadd");
}

bool isAtomicSumOfHalves(StringRef Opcode) {
  return Opcode.contains("_PK_ADD_") && Opcode.contains("_F16") &&
         !Opcode.starts_with("V_") && !Opcode.starts_with("IMAGE_");
}

} // namespace

void bfloat::callTwin(Draft &Changes, CallInst &Call) {
  IRBuilderBase &Builder = Changes.Builder;
  Builder.SetInsertPoint(&Call);
  SmallVector<Value *> Arguments;
  for (Value *Each : Call.args())
    Arguments.push_back(
        Builder.CreateBitCast(Each, withHalves(Each->getType())));
  Changes.replace(Call, Builder.CreateIntrinsic(withHalves(Call.getType()),
                                                twinOf(Call.getIntrinsicID()),
                                                Arguments));
}

bool bfloat::canCallTwin(const CallInst &Call) {
  return twinOf(Call.getIntrinsicID()) && !Call.hasOperandBundles();
}

bool bfloat::restoreIntrinsic(MachineFunction &MF, Intrinsic::ID Id) {
  const Intrinsic::ID Twin = twinOf(Id);
  if (any_of(instructions(MF.getFunction()), [&](const Instruction &Inst) {
        const auto *Call = dyn_cast<IntrinsicInst>(&Inst);
        return Call && Call->getIntrinsicID() == Twin;
      }))
    return false;
  const std::string Vector =
      replaced(Intrinsic::getBaseName(Twin), "llvm.amdgcn", "v");
  const std::string Start = StringRef(replaced(Vector, ".", "_")).upper() + "_";
  const std::optional<size_t> Count =
      rename(MF, [&](StringRef Opcode) { return Opcode.starts_with(Start); });
  return Count.value_or(0) > 0;
}

bool bfloat::restoreAtomicSums(MachineFunction &MF) {
  size_t Expected = 0;
  bool HasHalves = false;
  for (const Instruction &Inst : instructions(MF.getFunction())) {
    if (!isAtomicArithmetic(Inst))
      continue;
    Expected += isIn(Inst.getType());
    HasHalves |= Inst.getType()->getScalarType()->isHalfTy();
  }
  return Expected == 0 ||
         (!HasHalves && rename(MF, isAtomicSumOfHalves) == Expected);
}
