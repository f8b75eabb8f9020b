#include "Draft.h"

using namespace llvm;
using namespace gmir;

Draft::Draft(LLVMContext &Context)
    : Builder(Context, ConstantFolder(),
              IRBuilderCallbackInserter([this](Instruction *New) {
                Undoing.emplace_back([New] { New->eraseFromParent(); });
              })) {}

Draft::~Draft() {
  for (const std::function<void()> &Undo : reverse(Undoing))
    Undo();
}

void Draft::replace(Instruction &Old, Value *New) {
  // A copy has no users but those of `Old`, so they can be given back.
  Instruction *Copy = !Old.getType()->isSingleValueType()
                          ? cast<Instruction>(New)
                          : Builder.Insert(new BitCastInst(New, Old.getType()));
  Old.replaceAllUsesWith(Copy);
  // Whoever walks the users of a value expects each to lie in a block.
  for (Use &Operand : Old.operands())
    setOperand(Operand, PoisonValue::get(Operand->getType()));
  Old.removeFromParent();
  Undoing.emplace_back([&Old, Copy] {
    Old.insertAfter(Copy);
    Copy->replaceAllUsesWith(&Old);
  });
}

void Draft::setOperand(Use &Operand, Value *New) {
  Undoing.emplace_back([&Operand, Old = Operand.get()] { Operand.set(Old); });
  Operand.set(New);
}

void Draft::setType(Value &Subject, Type *New) {
  Undoing.emplace_back(
      [&Subject, Old = Subject.getType()] { Subject.mutateType(Old); });
  Subject.mutateType(New);
}

void Draft::dropFastMathFlags(Instruction &Inst) {
  Undoing.emplace_back(
      [&Inst, Old = Inst.getFastMathFlags()] { Inst.copyFastMathFlags(Old); });
  Inst.copyFastMathFlags(FastMathFlags());
}

void Draft::addAttribute(Function &Subject, StringRef Key, StringRef Value) {
  Undoing.emplace_back([&Subject, Old = Subject.getAttributes()] {
    Subject.setAttributes(Old);
  });
  Subject.addFnAttr(Key, Value);
}
