// LLVM's numbers beside gmir's names, in both directions.

#ifndef GMIR_NAMES_H
#define GMIR_NAMES_H

#include "Bridge.h"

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
    Subtarget = &Current;
  }

  uint32_t name(Numbered Kind, unsigned Number) {
    const uint32_t Known = find(NameOf[Kind], Number);
    return Known != bridge::None ? Known : learnName(Kind, Number);
  }

  /// `None` if LLVM has no such thing.
  unsigned number(Numbered Kind, uint32_t Name) {
    const uint32_t Known = find(NumberOf[Kind], Name);
    if (Known == bridge::None)
      return learnNumber(Kind, Name);
    return Known == Missing ? bridge::None : Known;
  }

private:
  using Table = std::vector<uint32_t>;
  /// A search has failed, as that for a class of a bank's name does.
  static constexpr uint32_t Missing = bridge::None - 1;

  static void enter(Table &In, size_t Index, uint32_t Value);

  static uint32_t find(const Table &In, size_t Index) {
    return Index < In.size() ? In[Index] : bridge::None;
  }

  uint32_t learnName(Numbered Kind, unsigned Number);
  unsigned learnNumber(Numbered Kind, uint32_t Name);
  void remember(Numbered Kind, unsigned Number, uint32_t Name);
  std::string spell(Numbered Kind, unsigned Number) const;
  unsigned search(Numbered Kind, llvm::StringRef Spelling) const;
  llvm::StringRef listed(Numbered Kind, unsigned Number) const;
  unsigned count(Numbered Kind) const;

  const llvm::TargetSubtargetInfo *Subtarget = nullptr;
  llvm::EnumeratedArray<Table, Numbered, Numbered::MemoryFlags> NameOf,
      NumberOf;
};

} // namespace gmir

#endif
