// Values of `bfloat` that are only moved or passed. They go by another type.

#include "Bfloat.h"

#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace gmir;

namespace {

/// A type with the same layout, which SelectionDAG passes in the same way: a
/// scalar as a float, and a vector as integers.
Type *standIn(Type *Ty) {
  LLVMContext &Context = Ty->getContext();
  if (!bfloat::isIn(Ty))
    return Ty;
  if (Ty->isBFloatTy())
    return Type::getHalfTy(Context);
  if (Ty->isVectorTy())
    return Ty->getWithNewType(Type::getInt16Ty(Context));
  if (Ty->isArrayTy())
    return ArrayType::get(standIn(Ty->getArrayElementType()),
                          Ty->getArrayNumElements());
  return StructType::get(Context, to_vector(map_range(Ty->subtypes(), standIn)),
                         cast<StructType>(Ty)->isPacked());
}

/// A constant of that type with the same bits.
Constant *standInFor(Constant *Old) {
  Type *Ty = standIn(Old->getType());
  if (Ty == Old->getType())
    return Old;
  if (!Ty->isAggregateType())
    return ConstantExpr::getBitCast(Old, Ty);
  SmallVector<Constant *> Members;
  while (Constant *Member = Old->getAggregateElement(Members.size()))
    Members.push_back(standInFor(Member));
  if (auto *Array = dyn_cast<ArrayType>(Ty))
    return ConstantArray::get(Array, Members);
  return ConstantStruct::get(cast<StructType>(Ty), Members);
}

void retype(Draft &Changes, Value &Subject) {
  if (bfloat::isIn(Subject.getType()))
    Changes.setType(Subject, standIn(Subject.getType()));
}

void retypeAll(Draft &Changes, Function &IR) {
  for (Argument &Each : IR.args())
    retype(Changes, Each);
  for (Instruction &Inst : instructions(IR)) {
    // What is finite as a `bfloat` may be a NaN as a half.
    if (bfloat::isIn(Inst.getType()) && isa<FPMathOperator>(Inst))
      Changes.dropFastMathFlags(Inst);
    retype(Changes, Inst);
    for (Use &Operand : Inst.operands())
      if (isa<Constant>(Operand) && bfloat::isIn(Operand->getType()))
        Changes.setOperand(Operand, standInFor(cast<Constant>(Operand)));
  }
}

bool hasBfloatLanes(const Value &Subject) {
  return Subject.getType()->getScalarType()->isBFloatTy();
}

/// Makes singles of an argument or a call's result, where the builder stands.
void receiveAsSingles(Draft &Changes, Value &Received) {
  if (!hasBfloatLanes(Received))
    return;
  const auto Uses = to_vector(make_pointer_range(Received.uses()));
  Changes.setType(Received, Received.getType()->getWithNewType(
                                Changes.Builder.getFloatTy()));
  Value *Narrow = bfloat::upperHalf(Changes.Builder, &Received);
  for (Use *Each : Uses)
    Changes.setOperand(*Each, Narrow);
}

/// For a machine that has no registers for halves.
void passAsSingles(Draft &Changes, Function &IR) {
  Changes.Builder.SetInsertPointPastAllocas(&IR);
  if (IR.getCallingConv() != CallingConv::AMDGPU_KERNEL)
    for (Argument &Each : IR.args())
      receiveAsSingles(Changes, Each);
  for (Instruction &Inst : instructions(IR)) {
    auto *Call = dyn_cast<CallInst>(&Inst);
    const bool Calls =
        Call && !Call->isInlineAsm() && !isa<IntrinsicInst>(Call);
    if (!Calls && !isa<ReturnInst>(Inst))
      continue;
    Changes.Builder.SetInsertPoint(&Inst);
    for (Use &Operand : Inst.operands())
      if (hasBfloatLanes(*Operand))
        Changes.setOperand(Operand, bfloat::widen(Changes.Builder, Operand));
    if (Calls) {
      Changes.Builder.SetInsertPoint(Inst.getNextNode());
      receiveAsSingles(Changes, Inst);
    }
  }
}

} // namespace

bool bfloat::isIn(const Type *Ty) {
  return Ty->isBFloatTy() ||
         ((Ty->isVectorTy() || Ty->isAggregateType()) &&
          any_of(Ty->subtypes(), [](const Type *Part) { return isIn(Part); }));
}

bool bfloat::isIn(const Instruction &Inst) {
  return isIn(Inst.getType()) || any_of(Inst.operands(), [](const Use &Each) {
           return isIn(Each->getType());
         });
}

bool bfloat::isIn(const Function &IR) {
  return any_of(IR.args(),
                [](const Argument &Each) { return isIn(Each.getType()); }) ||
         any_of(instructions(IR),
                [](const Instruction &Inst) { return isIn(Inst); });
}

void bfloat::hide(Draft &Changes, MachineFunction &MF, bool RoundsPairs) {
  Function &IR = MF.getFunction();
  SmallVector<Instruction *> Arithmetic;
  for (Instruction &Inst : instructions(IR))
    if (isIn(Inst) && isArithmetic(Inst))
      Arithmetic.push_back(&Inst);
  // Backwards, so that each can still see how its operands are made.
  for (Instruction *Inst : reverse(Arithmetic))
    computeInSingles(Changes, *Inst, RoundsPairs);
  const TargetLowering &Lowering = *MF.getSubtarget().getTargetLowering();
  if (Lowering.getRegisterTypeForCallingConv(IR.getContext(), CallingConv::C,
                                             MVT::v2bf16) == MVT::f32)
    passAsSingles(Changes, IR);
  retypeAll(Changes, IR);
}
