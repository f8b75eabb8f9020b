// Carries a machine function to gmir's records, and gmir's edits back. Nothing
// here decides anything.

#ifndef GMIR_CONVERT_H
#define GMIR_CONVERT_H

#include "Bridge.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/EnumeratedArray.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/IR/Attributes.h"
#include "llvm/IR/Metadata.h"
#include "llvm/Support/StringSaver.h"

#include <memory>
#include <string>

namespace llvm {
struct PerTargetMIParsingState;
} // namespace llvm

namespace gmir {

/// Numbers the metadata nodes and IR values of one function. It outlasts a
/// reading, so that two readings of the function can be compared.
class Handles {
public:
  uint32_t of(const void *Pointer) {
    if (!Pointer)
      return bridge::None;
    auto [Entry, IsNew] = Numbers.try_emplace(Pointer, Pointers.size());
    if (IsNew)
      Pointers.push_back(Pointer);
    return Entry->second;
  }

  /// Null for what is no handle.
  void *operator[](uint32_t Handle) const {
    return Handle < Pointers.size() ? const_cast<void *>(Pointers[Handle])
                                    : nullptr;
  }

  void clear() {
    Numbers.clear();
    Pointers.clear();
  }

private:
  llvm::DenseMap<const void *, uint32_t> Numbers;
  std::vector<const void *> Pointers;
};

/// LLVM's own objects, by the numbers that the records give them.
struct Originals {
  std::vector<llvm::Register> Regs;
  std::vector<llvm::MachineBasicBlock *> Blocks;
  std::vector<llvm::MachineInstr *> Insts;
  std::vector<llvm::MachineMemOperand *> Mems;
  std::vector<const llvm::MachineOperand *> Given;
  Handles Pointers;
  bool HasBundles = false;
  /// How many fixed objects the function had when it was read.
  int FixedCount = 0;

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
  bridge::Input read(llvm::MachineFunction &Function);

  /// To be called when the module is done with.
  void forgetModule() {
    FunctionSpellings.clear();
    DescribedAttributes.clear();
  }

  /// That of the function last read. It is costly, and most never ask for it.
  bridge::Span<bridge::Pair> targetInfo();

private:
  /// What LLVM numbers, and gmir names.
  enum class Numbered : uint8_t {
    Opcode,
    Physical,
    Class,
    Bank,
    Subregister,
    Intrinsic
  };

  uint32_t name(Numbered Kind, unsigned Number);
  uint32_t addName(Numbered Kind, unsigned Number);
  uint32_t type(llvm::LLT Ty);
  uint32_t addType(llvm::LLT Ty);
  uint32_t classOf(llvm::Register Reg);
  void readBlock(llvm::MachineBasicBlock &Block);
  void readInst(llvm::MachineInstr &Inst);
  bridge::Operand readOperand(const llvm::MachineOperand &Operand);
  bridge::Operand readRegister(const llvm::MachineOperand &Operand,
                               bool IsResult);
  bridge::Operand readGiven(const llvm::MachineOperand &Operand);
  uint32_t *sharedHandle(const llvm::MachineOperand &Operand);
  llvm::StringRef describe(const llvm::MachineOperand &Operand);
  void readMem(llvm::MachineMemOperand &Mem);
  uint32_t readNotes(const llvm::MachineMemOperand &Mem);
  uint32_t addNotes(const llvm::MachineMemOperand &Mem);
  void readGlobal(const llvm::GlobalValue &Global, llvm::StringRef Operand);
  void readFrame();
  void readTables();
  void readAttributes();
  void readSignature();
  void readVariableArguments(llvm::StringRef Kind, bool OfFloats);

  void spell(const llvm::MachineOperand &Operand, llvm::raw_ostream &Out);
  uint32_t number(llvm::Register Reg);
  bridge::Range addWords(const llvm::APInt &Value);

  Originals &Known;
  llvm::MachineFunction *MF = nullptr;
  const llvm::TargetInstrInfo *TII = nullptr;
  const llvm::TargetRegisterInfo *TRI = nullptr;
  const llvm::MachineRegisterInfo *MRI = nullptr;
  bool TakesVariableArguments = false;
  llvm::BumpPtrAllocator Arena;
  llvm::StringSaver Strings{Arena};
  /// The records' numbers, by LLVM's.
  std::vector<uint32_t> RegNumbers, BlockNumbers;
  llvm::SmallPtrSet<const void *, 16> Described;
  /// The handle of the first operand with each global or register mask, and
  /// with each frame index.
  llvm::DenseMap<const void *, uint32_t> SymbolHandles;
  std::vector<uint32_t> ObjectHandles;
  std::vector<bridge::Str> Given;
  llvm::DenseMap<llvm::AAMDNodes, uint32_t> PlainNotes;

  /// These last from one function to the next.
  llvm::BumpPtrAllocator NameArena;
  /// For each kind, the index in `Names` by LLVM's number.
  llvm::EnumeratedArray<std::vector<uint32_t>, Numbered, Numbered::Intrinsic>
      NameIndices;
  std::vector<bridge::Str> Names;
  /// The index in `Types`, by LLVM's bits for the type.
  llvm::DenseMap<uint64_t, uint32_t> TypeIndices;
  std::vector<bridge::Type> Types;
  /// The functions that gmir has been told of. Nothing that it knows of one
  /// changes while code is generated, and calls name them often.
  llvm::DenseMap<const llvm::GlobalValue *, llvm::StringRef> FunctionSpellings;
  llvm::DenseSet<llvm::AttributeSet> DescribedAttributes;
  /// The name of each calling convention; empty for C's.
  llvm::DenseMap<unsigned, std::string> Conventions;

  llvm::SmallVector<bridge::GivenReg, 0> Regs;
  llvm::SmallVector<bridge::Inst, 0> Insts;
  llvm::SmallVector<bridge::Operand, 0> Operands;
  llvm::SmallVector<bridge::GivenMem, 0> Mems;
  std::vector<bridge::MemNotes> Notes;
  std::vector<bridge::Block> Blocks;
  std::vector<bridge::Successor> Successors;
  std::vector<bridge::LiveIn> LiveIns, BlockLiveIns;
  std::vector<uint64_t> Words;
  std::vector<int32_t> Lanes;
  std::vector<bridge::Object> Objects, FixedObjects;
  std::vector<bridge::Constant> Constants;
  std::vector<bridge::Range> JumpTables;
  std::vector<uint32_t> JumpTargets;
  std::vector<bridge::Pair> Attributes, TargetInfo;
  std::vector<bridge::Parameter> Parameters;
  std::vector<bridge::Global> Globals;
  std::vector<bridge::Node> Nodes;
};

/// Applies gmir's edits. It remembers LLVM's number for each name, so one
/// serves only one target.
class Writer {
public:
  explicit Writer(Originals &Known);
  ~Writer();

  /// Returns what went wrong, or nothing.
  llvm::StringRef apply(llvm::MachineFunction &Function,
                        const bridge::Edit &Edits);

private:
  void applyRegs();
  void applyFrame();
  void applyTables();
  void applyLayout();
  void applyEdges(const bridge::Block &Block);
  void replaceRegs();
  void eraseUnkept();
  void place(const bridge::Block &Block);
  llvm::MachineInstr *make(const bridge::Step &Step);
  llvm::MachineOperand operand(const bridge::Operand &Operand);
  llvm::MachineOperand symbol(const bridge::Symbol &Symbol);
  llvm::MachineOperand spelled(llvm::StringRef Text);
  llvm::MachineMemOperand *mem(const bridge::Mem &Mem);
  llvm::MachinePointerInfo base(const bridge::Mem &Mem);
  unsigned opcode(const bridge::Step &Step);
  llvm::StringRef name(size_t Index) const { return Edit->Names[Index].ref(); }
  llvm::MCRegister physical(llvm::StringRef Name);
  unsigned subregister(llvm::StringRef Name);
  unsigned targetFlags(llvm::StringRef List);
  llvm::PerTargetMIParsingState &names();
  /// Notes the first name that LLVM lacks, and gives a stand-in.
  llvm::MachineOperand unknown(llvm::StringRef What, llvm::StringRef Name);

  Originals &Known;
  llvm::MachineFunction *MF = nullptr;
  const llvm::TargetInstrInfo *TII = nullptr;
  const llvm::TargetRegisterInfo *TRI = nullptr;
  const bridge::Edit *Whole = nullptr;
  const bridge::Function *Edit = nullptr;
  /// The new instruction of each step; null for a run of old ones.
  std::vector<llvm::MachineInstr *> Made;
  std::string Error;
  /// LLVM's index for each id of the constant pool.
  std::vector<unsigned> ConstantIndices;

  std::unique_ptr<llvm::PerTargetMIParsingState> Names;
  std::vector<unsigned> GenericOpcodes;
  llvm::StringMap<unsigned> Opcodes, Physicals, Intrinsics;
};

} // namespace gmir

#endif
