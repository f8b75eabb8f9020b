// LLVM's numbers beside gmir's names, in both directions.

#ifndef GMIR_NAMES_H
#define GMIR_NAMES_H

#include "Bridge.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/EnumeratedArray.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

#include <string>

namespace gmir {

/// What LLVM numbers, and gmir names.
enum class Numbered : uint8_t {
  Opcode,
  Physical,
  Class,
  Bank,
  Subregister,
  Intrinsic,
  /// By its place in the target's list.
  RegisterMask,
  /// Those of an operand, as one list.
  TargetFlags,
  /// The target's flags of a memory operand, as one list.
  MemoryFlags
};

/// Each pair is found when it is first asked for, as a compile needs few among
/// tens of thousands. One serves only one target.
class Names {
public:
  void setSubtarget(const llvm::TargetSubtargetInfo &Current) {
    TII = Current.getInstrInfo();
    TRI = Current.getRegisterInfo();
    Banks = Current.getRegBankInfo();
  }

  uint32_t name(Numbered Kind, unsigned Number) {
    const uint32_t Known = NameOf[Kind].find(Number);
    return Known != bridge::None ? Known : learnName(Kind, Number);
  }

  /// `None` if LLVM has no such thing.
  unsigned number(Numbered Kind, uint32_t Name) {
    const uint32_t Known = NumberOf[Kind].find(Name);
    if (Known == bridge::None)
      return learnNumber(Kind, Name);
    return Known == Missing ? bridge::None : Known;
  }

private:
  /// Most numbers are small, but a target may have 50,000 opcodes.
  class Table {
  public:
    uint32_t find(uint32_t Index) const {
      if (Index < Small.size())
        return Small[Index];
      return Large.lookup_or(Index, bridge::None);
    }
    /// The first entry stays, so that a number has one name even where a rule
    /// lists flags in another order.
    void enter(uint32_t Index, uint32_t Value);

  private:
    static constexpr uint32_t FirstLarge = 2048;
    std::vector<uint32_t> Small;
    llvm::DenseMap<uint32_t, uint32_t> Large;
  };

  /// A search has failed, as that for a bank of a class's name does.
  static constexpr uint32_t Missing = bridge::None - 1;

  uint32_t learnName(Numbered Kind, unsigned Number);
  unsigned learnNumber(Numbered Kind, uint32_t Name);
  void remember(Numbered Kind, unsigned Number, uint32_t Name);
  std::string spell(Numbered Kind, unsigned Number) const;
  unsigned search(Numbered Kind, llvm::StringRef Spelling) const;
  const char *listed(Numbered Kind, unsigned Number) const;
  unsigned count(Numbered Kind) const;

  const llvm::TargetInstrInfo *TII = nullptr;
  const llvm::TargetRegisterInfo *TRI = nullptr;
  const llvm::RegisterBankInfo *Banks = nullptr;
  llvm::EnumeratedArray<Table, Numbered, Numbered::MemoryFlags> NameOf,
      NumberOf;
};

} // namespace gmir

#endif
