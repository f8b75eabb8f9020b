// Changes to the IR that last only while the translator reads it.

#ifndef GMIR_DRAFT_H
#define GMIR_DRAFT_H

#include "llvm/IR/IRBuilder.h"

#include <functional>
#include <vector>

namespace gmir {

/// Takes all its changes back when it ends, so a function that falls back
/// reaches SelectionDAG as it was written.
class Draft {
public:
  explicit Draft(llvm::LLVMContext &Context);
  Draft(const Draft &) = delete;
  Draft &operator=(const Draft &) = delete;
  ~Draft();

  /// Puts `New`, which `Builder` made before `Old`, in its place. Machine code
  /// may refer to a pointer of the IR, so neither may be one. An aggregate, or
  /// a call with no value, cannot be copied, and must be the last instruction
  /// made.
  void replace(llvm::Instruction &Old, llvm::Value *New);
  void setOperand(llvm::Use &Operand, llvm::Value *New);
  /// The IR need not be well typed afterwards.
  void setType(llvm::Value &Subject, llvm::Type *New);
  void dropFastMathFlags(llvm::Instruction &Inst);
  /// Of a function or a call.
  template <typename T>
  void setConvention(T &Subject, llvm::CallingConv::ID New) {
    Undoing.emplace_back([&Subject, Old = Subject.getCallingConv()] {
      Subject.setCallingConv(Old);
    });
    Subject.setCallingConv(New);
  }
  void addAttribute(llvm::Function &Subject, llvm::StringRef Key,
                    llvm::StringRef Value);

  llvm::IRBuilder<llvm::ConstantFolder, llvm::IRBuilderCallbackInserter>
      Builder;

private:
  std::vector<std::function<void()>> Undoing;
};

} // namespace gmir

#endif
