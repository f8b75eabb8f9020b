// Few targets' verifiers know the ranges of their immediates. So an instruction
// is also encoded and decoded, and its numbers must come back as they went.

#include "Faults.h"

#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/MC/MCCodeEmitter.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCFixup.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

using namespace llvm;
using namespace gmir;

namespace {

/// Whether ARM's printer, and not its encoder, packs the instruction's number
/// into a byte and a rotation.
bool takesRotatedByte(const Triple &Target, StringRef Name) {
  const bool IsOfThumb = Name.starts_with("t");
  return (Target.isARM() || Target.isThumb()) && !IsOfThumb &&
         (Name.ends_with("ri") || Name == "MOVi" || Name == "MVNi");
}

bool isRotatedByte(int64_t Value) {
  for (int Amount = 0; Amount < 32; Amount += 2)
    if (isUInt<8>(rotl(static_cast<uint32_t>(Value), Amount)))
      return isInt<32>(Value) || isUInt<32>(Value);
  return false;
}

/// Whether the two are one number of `Bits`, with or without its sign.
bool isSameIn(unsigned Bits, int64_t Written, int64_t Read) {
  return (isIntN(Bits, Written) || isUIntN(Bits, Written)) &&
         SignExtend64(Written, Bits) == SignExtend64(Read, Bits);
}

/// `Inst` with a register of the right class for each virtual one. Nothing if
/// it has an operand that only the printer can lower.
std::optional<MCInst> withRealRegisters(const MachineInstr &Inst,
                                        const TargetInstrInfo &TII) {
  MCInst Real;
  Real.setOpcode(Inst.getOpcode());
  for (const auto &[Place, Operand] : enumerate(Inst.explicit_operands())) {
    const TargetRegisterClass *Class = TII.getRegClass(Inst.getDesc(), Place);
    if (Operand.isImm())
      Real.addOperand(MCOperand::createImm(Operand.getImm()));
    else if (Operand.isReg() && !Operand.getReg().isVirtual())
      Real.addOperand(MCOperand::createReg(Operand.getReg()));
    else if (Operand.isReg() && Class && Class->getNumRegs())
      Real.addOperand(MCOperand::createReg(Class->getRegister(0)));
    else
      return std::nullopt;
  }
  return Real;
}

} // namespace

FaultFinder::FaultFinder(const MachineFunction &MF)
    : MF(MF), TII(*MF.getSubtarget().getInstrInfo()),
      TRI(*MF.getSubtarget().getRegisterInfo()) {}

FaultFinder::~FaultFinder() = default;

std::string FaultFinder::inShape(const MachineInstr &Inst) const {
  const MCInstrDesc &Description = Inst.getDesc();
  const StringRef Name = TII.getName(Inst.getOpcode());
  auto IsExplicit = [](const MachineOperand &Operand) {
    return !Operand.isRegMask() && !(Operand.isReg() && Operand.isImplicit());
  };
  const unsigned Given = count_if(Inst.operands(), IsExplicit);
  const unsigned Wanted = Description.getNumOperands();
  if (Given < Wanted || (Given > Wanted && !Description.isVariadic()))
    return formatv("`{0}` has {1} operands, counting its results, and is "
                   "given {2}",
                   Name, Wanted, Given);
  if (Description.isPreISelOpcode())
    return "";
  // The last of a variadic one's only stands for the list.
  const unsigned Fixed = Wanted - (Description.isVariadic() && Wanted);
  for (unsigned Place = 0; Place < Fixed; ++Place)
    if (const std::string Fault = inOperand(Inst, Place); !Fault.empty())
      return formatv("`{0}` takes {1} as its operand {2}", Name, Fault, Place);
  return "";
}

/// What it takes at `Place`, if it has something else there.
std::string FaultFinder::inOperand(const MachineInstr &Inst,
                                   unsigned Place) const {
  const MCInstrDesc &Description = Inst.getDesc();
  const MCOperandInfo &Info = Description.operands()[Place];
  const MachineOperand &Operand = Inst.getOperand(Place);
  const bool IsResult = Operand.isReg() && Operand.isDef();
  if (IsResult != (Place < Description.getNumDefs()) && !Info.isOptionalDef())
    return IsResult ? "no result" : "a result";

  const TargetRegisterClass *Class = TII.getRegClass(Description, Place);
  if (!Operand.isReg()) {
    // A target's own type of operand may take either.
    const bool NeedsRegister =
        Class && Info.OperandType < MCOI::OPERAND_FIRST_TARGET;
    return NeedsRegister && Operand.isImm() ? "a register, and no number," : "";
  }
  const Register Reg = Operand.getReg();
  if (!Class) {
    const bool NeedsNumber = Info.OperandType == MCOI::OPERAND_IMMEDIATE ||
                             (Reg.isVirtual() && !Description.isPseudo());
    return NeedsNumber ? "a number, and no register," : "";
  }
  if (!Reg || Operand.getSubReg())
    return "";
  const TargetRegisterClass *Own =
      Reg.isVirtual() ? MF.getRegInfo().getRegClassOrNull(Reg) : nullptr;
  if (Reg.isVirtual() ? Own && Own->hasSuperClassEq(Class)
                      : Class->contains(Reg))
    return "";
  std::string Given = "one with no class";
  if (Own)
    Given = "`" + StringRef(TRI.getRegClassName(Own)).lower() + "`";
  else if (Reg.isPhysical())
    Given = "`$" + StringRef(TRI.getName(Reg)).lower() + "`";
  return formatv("a register of the class `{0}`, and not {1},",
                 StringRef(TRI.getRegClassName(Class)).lower(), Given);
}

std::string FaultFinder::inAll(const MachineInstr &Inst) {
  std::string Fault = inShape(Inst);
  if (Fault.empty())
    Fault = inEncoding(Inst);
  StringRef Reason;
  if (!Fault.empty() || TII.verifyInstruction(Inst, Reason))
    return Fault;
  std::string Numbers;
  for (const MachineOperand &Operand : Inst.explicit_operands())
    if (Operand.isImm())
      Numbers += (Numbers.empty() ? " with " : ", ") + itostr(Operand.getImm());
  return formatv("`{0}`{1} fails LLVM's verifier: {2}",
                 TII.getName(Inst.getOpcode()), Numbers, Reason);
}

std::string FaultFinder::atPlaces(ArrayRef<uint32_t> Places, size_t &Index) {
  uint32_t Place = 0;
  Index = 0;
  for (const MachineBasicBlock &Block : MF)
    for (const MachineInstr &Inst : Block.instrs()) {
      if (Index == Places.size())
        return "";
      if (Place++ != Places[Index])
        continue;
      if (isTargetSpecificOpcode(Inst.getOpcode()))
        if (std::string Fault = inAll(Inst); !Fault.empty())
          return Fault;
      ++Index;
    }
  return "";
}

std::string FaultFinder::inEncoding(const MachineInstr &Inst) {
  const MCInstrDesc &Description = Inst.getDesc();
  const std::optional<MCInst> Written = withRealRegisters(Inst, TII);
  auto IsNumber = [](const MCOperand &Operand) { return Operand.isImm(); };
  if (Description.isPseudo() || Description.isVariadic() || !Written ||
      none_of(*Written, IsNumber))
    return "";

  const Triple &Target = MF.getTarget().getTargetTriple();
  const StringRef Name = TII.getName(Inst.getOpcode());
  auto Refuse = [&](unsigned Place) -> std::string {
    return formatv("`{0}` cannot hold {1} as its operand {2}", Name,
                   Written->getOperand(Place).getImm(), Place);
  };
  if (takesRotatedByte(Target, Name)) {
    const unsigned Place = find_if(*Written, IsNumber) - Written->begin();
    return isRotatedByte(Written->getOperand(Place).getImm()) ? ""
                                                              : Refuse(Place);
  }

  if (!Encoder) {
    static std::once_flag Once;
    std::call_once(Once, InitializeAllDisassemblers);
    const auto &Maker = MF.getTarget().getTarget();
    Encoder.reset(Maker.createMCCodeEmitter(TII, MF.getContext()));
    Decoder.reset(
        Maker.createMCDisassembler(MF.getSubtarget(), MF.getContext()));
  }
  if (!Encoder || !Decoder)
    return "";
  SmallString<16> Bytes;
  SmallVector<MCFixup> Fixups;
  Encoder->encodeInstruction(*Written, Bytes, Fixups, MF.getSubtarget());
  MCInst Read;
  uint64_t Size = 0;
  const auto Status = Decoder->getInstruction(
      Read, Size, arrayRefFromStringRef(Bytes), 0, nulls());
  // Another opcode may have the same bits, and then this tells nothing.
  if (Status == MCDisassembler::Fail || Read.getOpcode() != Inst.getOpcode() ||
      Read.size() != Written->size())
    return "";

  // x86's decoder gives a number a sign or none, whatever the encoder got.
  SmallVector<unsigned, 3> Widths = {8, 16, 32};
  if (!Target.isX86()) {
    const TargetRegisterClass *First = TII.getRegClass(Description, 0);
    const bool IsNarrow = First && TRI.getRegSizeInBits(*First) == 32;
    Widths = {IsNarrow ? 32U : 64U};
  }
  for (const auto &[Place, Went, Came] : enumerate(*Written, Read)) {
    if (!Went.isImm() || !Came.isImm() || Went.getImm() == Came.getImm() ||
        Description.operands()[Place].isPredicate())
      continue;
    const int64_t Before = Went.getImm(), After = Came.getImm();
    if (none_of(Widths,
                [&](unsigned Bits) { return isSameIn(Bits, Before, After); }))
      return Refuse(Place);
  }
  return "";
}
