#include "Pairs.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace gmir;

namespace {

bool canBeSplit(const CallInst &Call, Type *Pair) {
  auto IsPlain = [&](const Use &Argument) {
    const Type *Ty = Argument->getType();
    return Ty->isIntOrPtrTy() &&
           Ty->getScalarSizeInBits() <= Pair->getIntegerBitWidth() &&
           !Call.isPassPointeeByValueArgument(Argument.getOperandNo());
  };
  auto IsPair = [&](const Value *Each) { return Each->getType() == Pair; };
  const bool IsOrdinary = !Call.getIntrinsicID() && !Call.isInlineAsm() &&
                          !Call.hasOperandBundles() && !Call.isMustTailCall();
  // A draft cannot replace a pointer.
  return IsOrdinary && !Call.getType()->isPointerTy() &&
         all_of(Call.args(), IsPlain) &&
         (IsPair(&Call) || any_of(Call.args(), IsPair));
}

void split(Draft &Changes, CallInst &Call, IntegerType *Word, Type *Pair) {
  auto &Builder = Changes.Builder;
  Builder.SetInsertPoint(&Call);
  const DataLayout &Layout = Call.getDataLayout();
  const bool IsEven =
      Layout.getABITypeAlign(Pair) > Layout.getABITypeAlign(Word);
  // By their order in memory, how far up the two words lie in the integer.
  const unsigned Bits = Word->getBitWidth();
  const unsigned First = Layout.isBigEndian() ? Bits : 0;
  const unsigned Shifts[] = {First, Bits - First};

  const AttributeList Old = Call.getAttributes();
  SmallVector<Value *> Arguments;
  SmallVector<AttributeSet> Attributes;
  SmallVector<Type *> Fixed;
  for (const Use &Argument : Call.args()) {
    const unsigned Place = Argument.getOperandNo();
    auto Add = [&](Value *Part, AttributeSet Own) {
      Arguments.push_back(Part);
      Attributes.push_back(Own);
      if (Place < Call.getFunctionType()->getNumParams())
        Fixed.push_back(Part->getType());
    };
    if (Argument->getType() != Pair) {
      Add(Argument, Old.getParamAttrs(Place));
      continue;
    }
    if (IsEven && Arguments.size() % 2)
      Add(ConstantInt::get(Word, 0), {});
    for (const unsigned Shift : Shifts)
      Add(Builder.CreateTrunc(Builder.CreateLShr(Argument, Shift), Word), {});
  }

  const bool GivesPair = Call.getType() == Pair;
  CallInst *New = Builder.CreateCall(
      FunctionType::get(GivesPair ? ArrayType::get(Word, 2) : Call.getType(),
                        Fixed, Call.getFunctionType()->isVarArg()),
      Call.getCalledOperand(), Arguments);
  New->setCallingConv(Call.getCallingConv());
  New->setAttributes(AttributeList::get(
      Call.getContext(), Old.getFnAttrs(),
      GivesPair ? AttributeSet() : Old.getRetAttrs(), Attributes));
  if (!GivesPair)
    return Changes.replace(Call, New);
  auto Part = [&](unsigned Index) {
    Value *Returned = Builder.CreateExtractValue(New, Index);
    return Builder.CreateShl(Builder.CreateZExt(Returned, Pair), Shifts[Index]);
  };
  Value *Earlier = Part(0);
  Changes.replace(Call, Builder.CreateOr(Earlier, Part(1)));
}

} // namespace

void gmir::passPairsAsWords(Draft &Changes, Function &Source) {
  IntegerType *Word = Source.getDataLayout().getIntPtrType(Source.getContext());
  Type *Pair = Word->getExtendedType();
  for (Instruction &Inst : make_early_inc_range(instructions(Source)))
    if (auto *Call = dyn_cast<CallInst>(&Inst); Call && canBeSplit(*Call, Pair))
      split(Changes, *Call, Word, Pair);
}
