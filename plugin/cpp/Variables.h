// Keeps source variables in sight through LLVM's translator and selector.
//
// The translator drops a value that is computed from several, and knows nothing
// of variables that live on the stack. The combiners and the selector fold a
// value into its users, and its variable is lost with it.
//
// So each *assignment* of a value to a variable is translated in several
// *ways*: as it stands, from the operands of its instruction, from theirs, and
// so on. Each operand of a way has a *carrier*, a plain `DBG_VALUE` that all
// passes treat as any other. After the selector, the best way that is still
// whole is kept. A carrier is known by its source location, a copy that no
// other has.

#ifndef GMIR_VARIABLES_H
#define GMIR_VARIABLES_H

#include "Lines.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IntrinsicInst.h"

namespace gmir {

/// Serves one function.
class Variables {
public:
  /// Adds the carriers to the IR.
  explicit Variables(llvm::Function &IR);

  /// Gives the IR back as it was, which SelectionDAG may yet need.
  void afterTranslator(llvm::MachineFunction &MF);
  /// These two keep LLVM's passes from choosing other code under `-g`.
  void beforePass(llvm::MachineFunction &MF);
  void beforeSelector(llvm::MachineFunction &MF);
  void afterSelector(llvm::MachineFunction &MF);

private:
  struct Way {
    llvm::DIExpression *Expression;
    /// 0 if it is no list, and so is what its carrier says.
    unsigned OperandCount;
  };

  struct Assignment {
    llvm::DILocalVariable *Variable;
    llvm::DebugLoc Location;
    /// The best comes first.
    llvm::SmallVector<Way, 2> Ways;
    /// It gives a parameter its first value, which is an argument.
    bool IsAtEntry = false;
    /// The register or the slot in which that argument arrives.
    std::optional<llvm::MachineOperand> Arrival;
  };

  /// Which operand of which way of which assignment.
  struct Role {
    unsigned Assignment, Way, Operand;
  };

  struct Carrier {
    llvm::MachineInstr *Inst;
    Role Is;
    bool HasValue;
  };

  void add(llvm::Instruction &Before, llvm::DILocalVariable *Variable,
           llvm::DIExpression *Expression, const llvm::DebugLoc &Location,
           llvm::RawLocationWrapper Values);
  void addWay(llvm::Instruction &Before, llvm::DIExpression *Expression,
              llvm::ArrayRef<llvm::Value *> Operands);
  void insert(llvm::Instruction &Before, llvm::DbgRecord *Record);
  llvm::SmallVector<llvm::MachineInstr *> carriersIn(llvm::MachineFunction &MF);
  void bringBack(llvm::MachineFunction &MF);
  static void settle(const Assignment &Whole, llvm::ArrayRef<Carrier> Carriers);
  static void placeAtEntry(const Assignment &Whole,
                           const llvm::MachineOperand &Arrival,
                           llvm::MachineFunction &MF);

  Lines SourceLines;
  std::vector<Assignment> Assignments;
  llvm::DenseMap<const llvm::DILocation *, Role> Roles;
  std::vector<llvm::DbgRecord *> Added;
  /// Holds the carriers while the selector runs. It is in no function's list.
  llvm::MachineBasicBlock *Aside = nullptr;
  /// These have one address for good, which the translator gets right.
  llvm::DenseSet<llvm::DebugVariableAggregate> Declared;
  /// The parameters that have had a value.
  llvm::DenseSet<llvm::DebugVariable> Assigned;
  /// Only `alloca` has come so far.
  bool IsInPrologue = true;
};

/// Where LLVM's peephole pass folds a load into an instruction, the new one
/// lacks the number that debug values know it by.
class InstructionNumbers {
public:
  /// Before that pass.
  void note(const llvm::MachineFunction &MF);
  /// After it.
  void handOn(llvm::MachineFunction &MF);

private:
  /// Each with the result of its instruction.
  std::vector<std::pair<unsigned, llvm::Register>> Numbers;
};

} // namespace gmir

#endif
