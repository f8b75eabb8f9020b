#include "Names.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/RegisterBankInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/IR/Intrinsics.h"

using namespace llvm;
using namespace gmir;

namespace {

/// MIR spells these in lower case, and LLVM's tables do not.
bool isLowerCase(Numbered Kind) {
  return Kind == Numbered::Physical || Kind == Numbered::Class ||
         Kind == Numbered::Bank || Kind == Numbered::RegisterMask;
}

std::string spellTargetFlags(const TargetInstrInfo &TII, unsigned Flags) {
  auto [Direct, Bits] = TII.decomposeMachineOperandsTargetFlags(Flags);
  SmallVector<StringRef> List;
  for (auto [Flag, Name] : TII.getSerializableDirectMachineOperandTargetFlags())
    if (Flag && Flag == Direct)
      List.push_back(Name);
  for (auto [Flag, Name] :
       TII.getSerializableBitmaskMachineOperandTargetFlags())
    if ((Bits & Flag) == Flag)
      List.push_back(Name);
  return join(List, ", ");
}

unsigned findTargetFlags(const TargetInstrInfo &TII, StringRef List) {
  const auto Known = concat<const std::pair<unsigned, const char *>>(
      TII.getSerializableDirectMachineOperandTargetFlags(),
      TII.getSerializableBitmaskMachineOperandTargetFlags());
  unsigned All = 0;
  for (const StringRef Item : split(List, ',')) {
    const auto Found = find_if(
        Known, [&](const auto &Flag) { return Item.trim() == Flag.second; });
    if (Found == Known.end())
      return bridge::None;
    All |= (*Found).first;
  }
  return All;
}

std::string spellMemoryFlags(const TargetInstrInfo &TII, unsigned Flags) {
  SmallVector<std::string> List;
  for (auto [Flag, Name] : TII.getSerializableMachineMemOperandTargetFlags())
    if (Flags & Flag)
      List.push_back(("\"" + Twine(Name) + "\"").str());
  return join(List, " ");
}

unsigned findMemoryFlags(const TargetInstrInfo &TII, StringRef List) {
  unsigned All = 0;
  for (auto [Flag, Name] : TII.getSerializableMachineMemOperandTargetFlags())
    if (is_contained(split(List, '"'), Name))
      All |= Flag;
  return All;
}

/// Most names differ in their first letters, so this does not find the length.
bool isSpelled(const char *Listed, StringRef Spelling, bool InLowerCase) {
  for (const char Wanted : Spelling) {
    const char Letter = *Listed++;
    if (!Letter ||
        (InLowerCase ? toLower(Letter) != toLower(Wanted) : Letter != Wanted))
      return false;
  }
  return !*Listed;
}

/// The opcodes that all targets have. In LLVM's own table, their names lie
/// scattered over pages that a compile would not touch otherwise.
constexpr const char *SharedNames[] = {
#undef HANDLE_TARGET_OPCODE
#undef HANDLE_TARGET_OPCODE_MARKER
#define HANDLE_TARGET_OPCODE(Name) #Name,
#include "llvm/Support/TargetOpcodes.def"
};
constexpr unsigned SharedOpcodes = TargetOpcode::GENERIC_OP_END + 1;
static_assert(std::size(SharedNames) == SharedOpcodes);

/// After the opcodes of all targets come a target's pseudo-instructions, and
/// then its real ones, each sorted by name. A miss proves nothing.
std::optional<unsigned> findSortedOpcode(const TargetInstrInfo &TII,
                                         StringRef Spelling) {
  auto FirstNot = [](unsigned Start, unsigned End, auto Holds) {
    const auto Opcodes = seq(Start, End);
    return Start + (partition_point(Opcodes, Holds) - Opcodes.begin());
  };
  const unsigned End = TII.getNumOpcodes();
  const unsigned Real = FirstNot(SharedOpcodes, End, [&](unsigned Opcode) {
    return TII.get(Opcode).isPseudo();
  });
  for (auto [Start, Stop] :
       {std::pair(SharedOpcodes, Real), std::pair(Real, End)}) {
    const unsigned Found = FirstNot(Start, Stop, [&](unsigned Opcode) {
      return TII.getName(Opcode) < Spelling;
    });
    if (Found < Stop && TII.getName(Found) == Spelling)
      return Found;
  }
  return std::nullopt;
}

} // namespace

uint32_t Names::learnName(Numbered Kind, unsigned Number) {
  const uint32_t Name = bridge::gmir_name(StringRef(spell(Kind, Number)));
  remember(Kind, Number, Name);
  return Name;
}

unsigned Names::learnNumber(Numbered Kind, uint32_t Name) {
  const unsigned Number = search(Kind, bridge::gmir_spell(Name).ref());
  if (Number != bridge::None)
    remember(Kind, Number, Name);
  else
    NumberOf[Kind].enter(Name, Missing);
  return Number;
}

void Names::remember(Numbered Kind, unsigned Number, uint32_t Name) {
  NameOf[Kind].enter(Number, Name);
  NumberOf[Kind].enter(Name, Number);
}

void Names::Table::enter(uint32_t Index, uint32_t Value) {
  if (Index >= FirstLarge) {
    Large.try_emplace(Index, Value);
    return;
  }
  if (Index >= Small.size())
    Small.resize(Index + 1, bridge::None);
  if (Small[Index] == bridge::None)
    Small[Index] = Value;
}

std::string Names::spell(Numbered Kind, unsigned Number) const {
  if (Kind == Numbered::TargetFlags)
    return spellTargetFlags(*TII, Number);
  if (Kind == Numbered::MemoryFlags)
    return spellMemoryFlags(*TII, Number);
  if (Kind == Numbered::Intrinsic)
    return Intrinsic::getBaseName(Number).str();
  const StringRef Listed = listed(Kind, Number);
  return isLowerCase(Kind) ? Listed.lower() : Listed.str();
}

unsigned Names::search(Numbered Kind, StringRef Spelling) const {
  if (Kind == Numbered::TargetFlags)
    return findTargetFlags(*TII, Spelling);
  if (Kind == Numbered::MemoryFlags)
    return findMemoryFlags(*TII, Spelling);
  if (Kind == Numbered::Intrinsic) {
    const Intrinsic::ID Id = Intrinsic::lookupIntrinsicID(Spelling);
    return Id ? Id : bridge::None;
  }
  auto Among = [&](unsigned End) -> unsigned {
    for (unsigned Number = 0; Number < End; ++Number)
      if (isSpelled(listed(Kind, Number), Spelling, isLowerCase(Kind)))
        return Number;
    return bridge::None;
  };
  if (Kind == Numbered::Opcode) {
    if (const unsigned Shared = Among(SharedOpcodes); Shared != bridge::None)
      return Shared;
    if (const auto Opcode = findSortedOpcode(*TII, Spelling))
      return *Opcode;
  }
  return Among(count(Kind));
}

inline const char *Names::listed(Numbered Kind, unsigned Number) const {
  switch (Kind) {
  case Numbered::Opcode:
    return Number < SharedOpcodes ? SharedNames[Number]
                                  : TII->getName(Number).data();
  case Numbered::Physical:
    return Number ? TRI->getName(Number) : "noreg";
  case Numbered::Class:
    return TRI->getRegClassName(TRI->getRegClass(Number));
  case Numbered::Bank:
    return Banks->getRegBank(Number).getName();
  case Numbered::Subregister:
    return Number ? TRI->getSubRegIndexName(Number) : "";
  case Numbered::RegisterMask:
    return TRI->getRegMaskNames()[Number];
  default:
    llvm_unreachable("the other kinds are in no list");
  }
}

unsigned Names::count(Numbered Kind) const {
  switch (Kind) {
  case Numbered::Opcode:
    return TII->getNumOpcodes();
  case Numbered::Physical:
    return TRI->getNumRegs();
  case Numbered::Class:
    return TRI->getNumRegClasses();
  case Numbered::Bank:
    return Banks->getNumRegBanks();
  case Numbered::Subregister:
    return TRI->getNumSubRegIndices();
  case Numbered::RegisterMask:
    return TRI->getRegMaskNames().size();
  default:
    llvm_unreachable("the other kinds are not searched for one by one");
  }
}
