#include "Calls.h"

#include "llvm/CodeGen/Analysis.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace gmir;

namespace {

constexpr unsigned WordBits = 64;

bool fitsWord(const Type *Ty) {
  if (Ty->isPointerTy())
    return Ty->getPointerAddressSpace() == 0;
  return Ty->isIntegerTy() && Ty->getIntegerBitWidth() <= WordBits;
}

/// After an `invoke` there may be no place to take the result apart.
bool returnsPair(const CallBase &Call) {
  const auto *Pair = dyn_cast<StructType>(Call.getType());
  return Pair && isa<CallInst>(Call) && Pair->getNumElements() == 2 &&
         all_of(Pair->elements(), fitsWord) && !Call.getIntrinsicID() &&
         !Call.isInlineAsm();
}

void returnAsInteger(Draft &Changes, CallInst &Call) {
  auto &Builder = Changes.Builder;
  Builder.SetInsertPoint(&Call);
  auto *Twin = cast<CallInst>(Builder.Insert(Call.clone()));
  const FunctionType &Signature = *Call.getFunctionType();
  Twin->mutateFunctionType(FunctionType::get(Builder.getIntNTy(2 * WordBits),
                                             Signature.params(),
                                             Signature.isVarArg()));
  Value *Words[] = {Twin, Builder.CreateLShr(Twin, WordBits)};
  Value *Pair = PoisonValue::get(Call.getType());
  for (const unsigned Index : {0, 1}) {
    Type *Member = Call.getType()->getStructElementType(Index);
    Value *Part = Member->isPointerTy()
                      ? Builder.CreateIntToPtr(Words[Index], Member)
                      : Builder.CreateTrunc(Words[Index], Member);
    Pair = Builder.CreateInsertValue(Pair, Part, Index);
  }
  Changes.replace(Call, Pair);
}

/// LLVM marks a call so once it has seen to `errno` by another, and counts on
/// the instruction being selected.
bool isPureSquareRoot(const CallBase &Call) {
  const Function *Callee = Call.getCalledFunction();
  const Type *Ty = Call.getType();
  return (Ty->isFloatTy() || Ty->isDoubleTy()) && isa<CallInst>(Call) &&
         Callee && Callee->isDeclaration() && Call.doesNotAccessMemory() &&
         Callee->getName() == (Ty->isFloatTy() ? "sqrtf" : "sqrt") &&
         Call.arg_size() == 1 && Call.getArgOperand(0)->getType() == Ty &&
         !Call.isNoBuiltin() && !Call.isStrictFP();
}

/// The caller must pop such a result, even if it has no use for it.
bool hasX87Float(const Type *Ty) {
  return Ty->isX86_FP80Ty() || any_of(Ty->subtypes(), hasX87Float);
}

/// Whether the last call in a block that returns may be a jump, as far as the
/// IR tells. A pure square root is no call in machine code, so an earlier one
/// would be taken for it.
bool endsInTailCall(const BasicBlock &Block, const TargetMachine &Machine) {
  for (const Instruction &Inst : reverse(Block)) {
    const auto *Call = dyn_cast<CallInst>(&Inst);
    if (Call && !isa<IntrinsicInst>(Call))
      return Call->isTailCall() && !isPureSquareRoot(*Call) &&
             !hasX87Float(Call->getType()) &&
             isInTailCallPosition(*Call, Machine);
  }
  return false;
}

/// Whether all that `Inst` can do between a call and a return is to hand on the
/// result. One that came back in memory is loaded.
bool onlyHandsOn(const MachineInstr &Inst, const TargetInstrInfo &TII) {
  if (Inst.isCopy() || Inst.isDebugInstr() || Inst.isLifetimeMarker())
    return true;
  if (TII.isFrameInstr(Inst))
    return TII.getFrameSize(Inst) == 0;
  return Inst.isPreISelOpcode() && !Inst.mayLoadOrStore() &&
         !Inst.hasUnmodeledSideEffects();
}

void makeJump(MachineInstr &Call, Names &Dictionary) {
  MachineBasicBlock &Block = *Call.getParent();
  MachineFunction &MF = *Block.getParent();
  const TargetInstrInfo &TII = *MF.getSubtarget().getInstrInfo();
  MachineOperand Callee = Call.getOperand(0);
  const StringRef Name = Callee.isReg() ? "TCRETURNri64" : "TCRETURNdi64";
  const MCInstrDesc &Description =
      TII.get(Dictionary.number(Numbered::Opcode, bridge::gmir_name(Name)));

  MachineInstr *Setup = &Call;
  while (!TII.isFrameSetup(*Setup))
    Setup = Setup->getPrevNode();
  Setup->eraseFromParent();
  if (Callee.isReg()) {
    // The address must outlive the epilogue.
    MachineRegisterInfo &MRI = MF.getRegInfo();
    const Register Kept = MRI.cloneVirtualRegister(Callee.getReg());
    MRI.setRegClass(Kept, TII.getRegClass(Description, 0));
    BuildMI(Block, Call, Call.getDebugLoc(), TII.get(TargetOpcode::COPY), Kept)
        .addReg(Callee.getReg());
    Callee = MachineOperand::CreateReg(Kept, false);
  }
  const MachineInstrBuilder Jump =
      BuildMI(Block, Call, Call.getDebugLoc(), Description)
          .add(Callee)
          .addImm(0);
  for (const MachineOperand &Each : drop_begin(Call.operands()))
    if (Each.isRegMask() ||
        (Each.isUse() && !Description.hasImplicitUseOfPhysReg(Each.getReg())))
      Jump.add(Each);
  Block.erase(Call, Block.end());
  MF.getFrameInfo().setHasTailCall();
}

} // namespace

bool calls::isUnusual(const CallBase &Call) {
  return Call.getCallingConv() == CallingConv::Fast || returnsPair(Call) ||
         isPureSquareRoot(Call);
}

void calls::makePlain(Draft &Changes, CallBase &Call) {
  if (Call.getCallingConv() == CallingConv::Fast)
    Changes.setConvention(Call, CallingConv::C);
  if (returnsPair(Call))
    returnAsInteger(Changes, cast<CallInst>(Call));
  else if (isPureSquareRoot(Call)) {
    Changes.Builder.SetInsertPoint(&Call);
    Changes.replace(Call, Changes.Builder.CreateUnaryIntrinsic(
                              Intrinsic::sqrt, Call.getArgOperand(0), &Call));
  }
}

void calls::makeJumps(MachineFunction &MF, Names &Dictionary) {
  const Function &Caller = MF.getFunction();
  const TargetSubtargetInfo &Subtarget = MF.getSubtarget();
  // A caller with `sret` must give that pointer back.
  if (Caller.getFnAttribute("disable-tail-calls").getValueAsBool() ||
      Caller.hasStructRetAttr() || hasX87Float(Caller.getReturnType()) ||
      Subtarget.getRegisterInfo()->hasStackRealignment(MF))
    return;
  Dictionary.setSubtarget(Subtarget);
  for (MachineBasicBlock &Block : MF) {
    if (!Block.isReturnBlock() || !Block.getBasicBlock() ||
        !endsInTailCall(*Block.getBasicBlock(), MF.getTarget()))
      continue;
    MachineInstr *Last = Block.back().getPrevNode();
    while (Last && onlyHandsOn(*Last, *Subtarget.getInstrInfo()))
      Last = Last->getPrevNode();
    if (Last && Last->isCall())
      makeJump(*Last, Dictionary);
  }
}
