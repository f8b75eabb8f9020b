// Carries a machine function to gmir's records, and gmir's edits back. Nothing
// here decides anything.

#ifndef GMIR_CONVERT_H
#define GMIR_CONVERT_H

#include "Admission.h"
#include "Bridge.h"
#include "Names.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/IR/Attributes.h"
#include "llvm/IR/Metadata.h"
#include "llvm/Support/StringSaver.h"

#include <string>

namespace gmir {

/// Numbers things of one function that gmir does not look into. It outlasts a
/// reading, so that two readings of the function can be compared.
template <typename T, typename Hasher = llvm::DenseMapInfo<T>> class Handles {
public:
  uint32_t of(const T &Thing) {
    if (!Thing)
      return bridge::None;
    auto [Entry, IsNew] = Numbers.try_emplace(Thing, Things.size());
    if (IsNew)
      Things.push_back(Thing);
    return Entry->second;
  }

  /// Empty for what is no handle.
  T operator[](uint32_t Handle) const {
    return Handle < Things.size() ? Things[Handle] : T();
  }

  void clear() {
    Numbers.clear();
    Things.clear();
  }

private:
  llvm::DenseMap<T, uint32_t, Hasher> Numbers;
  std::vector<T> Things;
};

/// A sum of three of the nodes tells sets apart as well as LLVM's costly mix.
struct AliasingHasher : llvm::DenseMapInfo<llvm::AAMDNodes> {
  static unsigned getHashValue(const llvm::AAMDNodes &Nodes) {
    using Pointers = llvm::DenseMapInfo<const void *>;
    return Pointers::getHashValue(Nodes.TBAA) +
           3 * Pointers::getHashValue(Nodes.Scope) +
           5 * Pointers::getHashValue(Nodes.NoAlias);
  }
};

/// LLVM's own objects, by the numbers that the records give them.
struct Originals {
  /// As they were read.
  llvm::SmallVector<bridge::Reg, 0> Regs;
  std::vector<llvm::MachineBasicBlock *> Blocks;
  llvm::SmallVector<llvm::MachineInstr *, 0> Insts;
  std::vector<llvm::MachineMemOperand *> Mems;
  std::vector<const llvm::MachineOperand *> Given;
  /// An operand for each symbol that has a name, by its kind and that name.
  llvm::DenseMap<std::pair<bridge::SymbolKind, uint32_t>,
                 const llvm::MachineOperand *>
      Named;
  /// Metadata nodes, and the bases of memory operands.
  Handles<const void *> Pointers;
  Handles<llvm::AAMDNodes, AliasingHasher> Aliasing;
  Names Dictionary;
  bool HasBundles = false;
  /// How many fixed objects the function had when it was read.
  int FixedCount = 0;

  void forgetHandles() {
    Pointers.clear();
    Aliasing.clear();
  }

  /// Fixed objects have negative frame indices, and each new one a lower one.
  /// Those that were read get the ids that LLVM prints, from the lowest index
  /// up. New ones follow in the order in which they are made.
  int fixedId(int Index) const { return Index + FixedCount; }
  int fixedIndex(int Id) const {
    return Id < FixedCount ? Id - FixedCount : -1 - Id;
  }
};

/// Writes the records of a function, in storage that it reuses.
class Reader {
public:
  explicit Reader(Originals &Known) : Known(Known) {}

  /// The records last until the next call.
  bridge::Input read(llvm::MachineFunction &Function,
                     const VariadicUses &Variadic);

  /// To be called when the module is done with.
  void forgetModule() {
    FunctionNames.clear();
    DescribedAttributes.clear();
  }

  /// Ends the records early, and frees the largest pools.
  void freeStorage();

  /// That of the function last read. It is costly, and most never ask for it.
  bridge::Span<bridge::Pair> targetInfo();

private:
  uint32_t name(Numbered Kind, unsigned Number) {
    return Known.Dictionary.name(Kind, Number);
  }
  void readRegs();
  uint32_t classOf(llvm::Register Reg);
  void readBlock(llvm::MachineBasicBlock &Block);
  void readInst(llvm::MachineInstr &Inst);
  bridge::Operand readOperand(const llvm::MachineOperand &Operand);
  bridge::Operand readRegister(const llvm::MachineOperand &Operand,
                               bool IsResult);
  uint32_t subregisterMarks(unsigned Subregister);
  bridge::Operand readInt(const llvm::APInt &Value);
  bridge::Operand readFloat(const llvm::ConstantFP &Value);
  bridge::Operand readMetadata(const llvm::MDNode &Node);
  bridge::Operand readSymbol(const llvm::MachineOperand &Operand,
                             bridge::SymbolKind Kind, uint32_t Id);
  bridge::Operand readGiven(const llvm::MachineOperand &Operand);
  uint32_t maskName(const llvm::MachineOperand &Operand);
  uint32_t globalName(const llvm::GlobalValue &Global);
  void readMem(llvm::MachineMemOperand &Mem);
  void readGlobal(const llvm::GlobalValue &Global, uint32_t Name);
  void readFrame();
  void readTables();
  void readAttributes();
  void readMetadata();
  void readVariableArguments(llvm::ArrayRef<const llvm::VAArgInst *> Reads,
                             llvm::StringRef Kind);

  bridge::Range addWords(const llvm::APInt &Value);

  Originals &Known;
  llvm::MachineFunction *MF = nullptr;
  const llvm::TargetInstrInfo *TII = nullptr;
  const llvm::TargetRegisterInfo *TRI = nullptr;
  const llvm::MachineRegisterInfo *MRI = nullptr;
  llvm::BumpPtrAllocator Arena;
  llvm::StringSaver Strings{Arena};
  /// The records' numbers, by LLVM's.
  std::vector<uint32_t> BlockNumbers;
  /// The variables and aliases that gmir has been told of.
  llvm::DenseMap<const llvm::GlobalValue *, uint32_t> VariableNames;

  /// These last from one function to the next.
  /// The functions that gmir has been told of. Nothing that it knows of one
  /// changes while code is generated, and calls name them often.
  llvm::DenseMap<const llvm::GlobalValue *, uint32_t> FunctionNames;
  llvm::DenseSet<llvm::AttributeSet> DescribedAttributes;
  /// The name of each calling convention; empty for C's.
  llvm::DenseMap<unsigned, std::string> Conventions;

  llvm::SmallVector<bridge::Inst, 0> Insts;
  llvm::SmallVector<bridge::Operand, 0> Operands;
  llvm::SmallVector<bridge::Mem, 0> Mems;
  std::vector<bridge::Symbol> Symbols;
  std::vector<bridge::Block> Blocks;
  std::vector<bridge::Successor> Successors;
  std::vector<bridge::LiveIn> LiveIns;
  std::vector<uint64_t> Words;
  std::vector<int32_t> Lanes;
  std::vector<bridge::Object> Objects, FixedObjects;
  std::vector<bridge::Constant> Constants;
  std::vector<bridge::Range> JumpTables;
  std::vector<uint32_t> BlockLiveIns, JumpTargets, Subregisters;
  std::vector<bridge::Pair> Attributes, TargetInfo;
  std::vector<bridge::Global> Globals;
  std::vector<bridge::Node> Nodes;
};

/// Applies gmir's edits.
class Writer {
public:
  explicit Writer(Originals &Known) : Known(Known) {}

  /// Returns what went wrong, or nothing.
  llvm::StringRef apply(llvm::MachineFunction &Function,
                        const bridge::Edit &Edits);

private:
  void applyRegs();
  void applyFrame();
  void applyTables();
  void applyLayout();
  void applyEdges(const bridge::Block &Block);
  void replaceOperands();
  void eraseUnkept();
  void place(const bridge::Block &Block);
  llvm::MachineInstr *make(const bridge::Step &Step);
  llvm::MachineOperand operand(const bridge::Operand &Operand, bool IsResult);
  llvm::MachineOperand symbol(const bridge::Symbol &Symbol);
  llvm::MachineOperand registerMask(uint32_t Name);
  llvm::MachineMemOperand *mem(const bridge::Mem &Mem);
  llvm::MachinePointerInfo base(const bridge::Mem &Mem);
  llvm::RegClassOrRegBank classOrBank(uint32_t Name);
  /// LLVM's number for the name. If it has none, this notes that and gives 0.
  unsigned number(Numbered Kind, uint32_t Name, llvm::StringRef What);
  llvm::MCRegister physical(uint32_t Name) {
    return number(Numbered::Physical, Name, "register");
  }
  /// Notes the first name that LLVM lacks, and gives a stand-in.
  llvm::MachineOperand unknown(llvm::StringRef What, uint32_t Name);

  Originals &Known;
  llvm::MachineFunction *MF = nullptr;
  const llvm::TargetInstrInfo *TII = nullptr;
  const llvm::TargetRegisterInfo *TRI = nullptr;
  const llvm::RegisterBankInfo *Banks = nullptr;
  const bridge::Edit *Whole = nullptr;
  const bridge::Function *Edit = nullptr;
  /// The new instruction of each step; null for a run of old ones.
  std::vector<llvm::MachineInstr *> Made;
  std::string Error;
  /// LLVM's index for each id of the constant pool.
  std::vector<unsigned> ConstantIndices;
};

} // namespace gmir

#endif
