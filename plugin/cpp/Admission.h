// Tells gmir what a function needs, and remembers its answers.

#ifndef GMIR_ADMISSION_H
#define GMIR_ADMISSION_H

#include "Bridge.h"
#include "GenericPasses.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/StringSaver.h"

#include <array>
#include <map>

namespace gmir {

/// What the rules say to one or more needs.
struct Verdict {
  /// Why the function is not taken; empty if it is.
  llvm::StringRef Refusal;
  /// The passes that must leave it alone.
  PassSet Without = 0;
  /// A call among them may return twice.
  bool ReturnsTwice = false;
  /// The instruction that is refused, if it is one.
  const llvm::Instruction *Culprit = nullptr;

  bool isEmpty() const { return Refusal.empty() && !Without && !ReturnsTwice; }

  Verdict &operator+=(const Verdict &Other) {
    if (Other.isEmpty())
      return *this;
    Without |= Other.Without;
    ReturnsTwice |= Other.ReturnsTwice;
    if (Refusal.empty()) {
      Refusal = Other.Refusal;
      Culprit = Other.Culprit;
    }
    return *this;
  }
};

/// Empty for one that LLVM does not know: it warns, and takes its default.
llvm::StringRef cpuOf(const llvm::MachineFunction &MF);

/// The name that LLVM IR gives a calling convention.
std::string conventionName(llvm::LLVMContext &Context,
                           llvm::CallingConv::ID Convention);

/// The name that rules give a code model.
llvm::StringRef codeModelName(llvm::CodeModel::Model Model);

/// What the IR of a function tells of variable arguments, and its machine code
/// does not.
struct VariadicUses {
  /// Its `va_arg` instructions, by the registers that they read.
  llvm::SmallVector<const llvm::VAArgInst *> Floats, Integers;
  /// A variadic call through a pointer that passes no variable argument.
  const llvm::CallBase *IndirectCall = nullptr;
};

/// Serves one module. Functions share most of their attributes and types, so
/// gmir is asked only the first time that a subtarget meets each.
class Admission {
public:
  /// Unless LLVM's generic passes run, no verdict names any.
  Admission(bridge::Session &Session, bool HasGenericPasses)
      : Session(Session), HasGenericPasses(HasGenericPasses) {}

  Verdict judge(const llvm::MachineFunction &Function);

  /// Whether the rules take an operation that the plugin could do without.
  bool takes(const llvm::MachineFunction &Function, const char *Operation);
  /// Whether the rules have this intrinsic selected as its twin for halves.
  bool takesAsTwin(const llvm::MachineFunction &Function,
                   llvm::Intrinsic::ID Id);
  /// Judges what would be mistaken for work on halves, if `bfloat` were hidden.
  Verdict judgeBfloat(const llvm::MachineFunction &Function);

  /// They are noted while the function is judged.
  const VariadicUses &variadicUses(const llvm::MachineFunction &Function);

private:
  /// What a remembered verdict is about. With a subject, it is the key.
  enum class Topic : uint8_t {
    Setting,
    Convention,
    AggregateParameter,
    Attributes,
    Attribute,
    ArgumentAttribute,
    Operation,
    Intrinsic,
    BfloatIntrinsic,
    Twin,
    Assembly,
    Argument,
    StackArgument,
    VariadicArgument,
    Result,
    Member,
    Vector
  };

  using Question = std::tuple<Topic, uintptr_t, unsigned>;

  /// What is known for one subtarget.
  struct Verdicts {
    llvm::StringRef Cpu, Features;
    llvm::DenseMap<Question, Verdict> All;
    /// Recent questions whose verdict is empty, as nearly all are. Each has one
    /// place, so that a call's dozen questions cost little.
    std::array<std::optional<Question>, 256> Taken;

    std::optional<Question> &taken(const Question &Asked) {
      const auto [About, Subject, Detail] = Asked;
      const uint64_t Sum = Subject * 32 + static_cast<unsigned>(About) + Detail;
      return Taken[Sum * 0x9e3779b97f4a7c15 >> 56];
    }
  };

  void turnTo(const llvm::MachineFunction &Function);
  /// `Detail` tells apart the questions about one subject.
  Verdict remembered(Topic About, uintptr_t Subject,
                     llvm::function_ref<Verdict()> Judge, unsigned Detail = 0) {
    const Question Asked{About, Subject, Detail};
    return Known->taken(Asked) == Asked ? Verdict() : lookUp(Asked, Judge);
  }
  Verdict lookUp(const Question &Asked, llvm::function_ref<Verdict()> Judge);
  Verdict ask(bridge::Need Need, const llvm::Twine &Name);

  Verdict judgeSetting();
  Verdict judgeOptions();
  Verdict judgeDefinition(const llvm::Function &IR);
  Verdict judgeInstruction(const llvm::Instruction &Inst);
  Verdict judgeVectors(const llvm::Instruction &Inst);
  Verdict judgeVector(const llvm::Instruction &Inst, llvm::Type *Ty,
                      llvm::StringRef Prefix = "");
  Verdict judgeCall(const llvm::CallBase &Call);
  Verdict judgeAssembly(const llvm::InlineAsm &Assembly);
  Verdict judgeConvention(llvm::CallingConv::ID Convention);
  Verdict judgeAttributes(llvm::AttributeList List);
  Verdict judgeOperation(const char *Name);
  Verdict judgeArgument(llvm::Type *Ty);
  Verdict judgeType(Topic About, bridge::Need Need, llvm::Type *Ty);
  bool usesStackForArguments();

  bridge::Session &Session;
  const bool HasGenericPasses;
  std::map<const llvm::TargetSubtargetInfo *, Verdicts> BySubtarget;
  llvm::BumpPtrAllocator Arena;

  /// These belong to the function in hand.
  const llvm::MachineFunction *MF = nullptr;
  const llvm::Function *Judged = nullptr;
  VariadicUses Variadic;
  Verdicts *Known = nullptr;
  std::optional<bool> UsesStack;
};

} // namespace gmir

#endif
