// From a machine function to gmir's records.

#include "Admission.h"
#include "Convert.h"
#include "Types.h"

#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/CodeGen/MIRYamlMapping.h"
#include "llvm/CodeGen/MachineConstantPool.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineJumpTableInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/RegisterBankInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRPrintingPasses.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

#include <cstring>

using namespace llvm;
using namespace gmir;
using bridge::OperandKind;
using bridge::SymbolKind;

namespace {

template <typename List> bridge::Range since(size_t Start, const List &Pool) {
  return {static_cast<uint32_t>(Start), static_cast<uint32_t>(Pool.size())};
}

/// New records, to be filled where they stand. One that is built on the stack
/// and then copied stalls the processor, which doubles the time of reading.
template <typename T> T *addTo(SmallVector<T, 0> &Pool, size_t Count = 1) {
  const size_t First = Pool.size();
  Pool.resize_for_overwrite(First + Count);
  return &Pool.data()[First];
}

template <typename... Pools> void clearAll(Pools &...All) {
  (All.clear(), ...);
}

template <typename... Pools> void freeAll(Pools &...All) {
  (Pools(std::move(All)), ...);
}

bridge::Operand operandOf(OperandKind Kind, uint32_t Number,
                          uint32_t Second = 0) {
  bridge::Operand Record{Kind, 0, Number, {0}};
  Record.Second = Second;
  return Record;
}

bridge::Operand predicateOf(unsigned Predicate) {
  if (Predicate >= CmpInst::FIRST_ICMP_PREDICATE)
    Predicate -= CmpInst::FIRST_ICMP_PREDICATE - bridge::FirstIntegerPredicate;
  return {OperandKind::Predicate, static_cast<uint8_t>(Predicate), 0, {0}};
}

/// The name as it stands after a sigil.
uint32_t quotedName(StringRef Name) {
  SmallString<64> Spelling;
  raw_svector_ostream Out(Spelling);
  if (Name.empty())
    Out << "\"\"";
  else
    printLLVMNameWithoutPrefix(Out, Name);
  return bridge::gmir_name(Spelling.str());
}

uint32_t printedName(const MachineOperand &Operand) {
  SmallString<64> Spelling;
  raw_svector_ostream Out(Spelling);
  Operand.print(Out);
  return bridge::gmir_name(Spelling.str());
}

uint32_t number(Register Reg) { return Reg.virtRegIndex(); }

bool isResult(const MachineOperand &Operand) {
  return Operand.isReg() && Operand.isDef() && !Operand.isImplicit();
}

/// The kind of an operand with its subregister, tie and marks, which LLVM packs
/// into its first word.
uint32_t shapeOf(const MachineOperand &Operand) {
  uint32_t Shape = 0;
  std::memcpy(&Shape, &Operand, sizeof Shape);
  return Shape;
}

/// Whether the operand is a virtual register, with no mark but that of a
/// definition if `IsDef`, as nearly all are.
template <bool IsDef> bool isPlainVirtual(const MachineOperand &Operand) {
  return shapeOf(Operand) == shapeOf(MachineOperand::CreateReg(0, IsDef)) &&
         Operand.getReg().isVirtual();
}

StringRef linkageName(GlobalValue::LinkageTypes Linkage) {
  static constexpr StringLiteral Names[] = {"external",  "available_externally",
                                            "linkonce",  "linkonce_odr",
                                            "weak",      "weak_odr",
                                            "appending", "internal",
                                            "private",   "extern_weak",
                                            "common"};
  static_assert(std::size(Names) == GlobalValue::CommonLinkage + 1);
  return Names[Linkage];
}

/// Collects the leaves of a target's function information. The targets install
/// no header for it, so the hook that serializes it is the only way in. This
/// takes the hook's values as they come, and writes no YAML.
class LeafCollector final : public yaml::Output {
public:
  LeafCollector(StringSaver &Strings, std::vector<bridge::Pair> &Leaves)
      : Output(nulls()), Strings(Strings), Leaves(Leaves) {}

  bool preflightKey(StringRef Key, bool, bool, bool &UseDefault,
                    void *&) override {
    UseDefault = false;
    PathLengths.push_back(Path.size());
    if (!Path.empty())
      Path += '.';
    Path += Key;
    return true;
  }
  void postflightKey(void *) override {
    Path.resize(PathLengths.pop_back_val());
  }
  void scalarString(StringRef &Value, yaml::QuotingType) override {
    Leaves.push_back({Strings.save(Path.str()), Strings.save(Value)});
  }
  bool matchEnumScalar(StringRef Name, bool Matches) override {
    if (Matches)
      scalarString(Name, yaml::QuotingType::None);
    return false;
  }

  // Lists are left out.
  bool preflightElement(unsigned, void *&) override { return false; }
  bool preflightFlowElement(unsigned, void *&) override { return false; }

  // Nothing is laid out.
  void beginMapping() override {}
  void endMapping() override {}
  void beginFlowMapping() override {}
  void endFlowMapping() override {}
  unsigned beginSequence() override { return 0; }
  void endSequence() override {}
  unsigned beginFlowSequence() override { return 0; }
  void endFlowSequence() override {}
  void endEnumScalar() override {}
  bool canElideEmptySequence() override { return true; }

private:
  StringSaver &Strings;
  std::vector<bridge::Pair> &Leaves;
  SmallString<64> Path;
  SmallVector<size_t, 4> PathLengths;
};

} // namespace

void Reader::readRegs() {
  const uint32_t Count = MRI->getNumVirtRegs();
  bridge::Reg *Records = addTo(Known.Regs, Count);
  for (uint32_t Id = 0; Id < Count; ++Id) {
    const Register Reg = Register::index2VirtReg(Id);
    const bool HasClass = !MRI->getRegClassOrRegBank(Reg).isNull();
    Records[Id] = {Id, HasClass ? classOf(Reg) : 0,
                   types::pack(MRI->getType(Reg))};
  }
}

uint32_t Reader::classOf(Register Reg) {
  if (const TargetRegisterClass *Class = MRI->getRegClassOrNull(Reg))
    return name(Numbered::Class, Class->getID());
  return name(Numbered::Bank, MRI->getRegBankOrNull(Reg)->getID());
}

inline void Reader::readInst(MachineInstr &Inst) {
  const uint32_t FirstOperand = Operands.size();
  bridge::Operand *Record = addTo(Operands, Inst.getNumOperands());
  const MachineOperand *Operand = Inst.operands_begin();
  const MachineOperand *const End = Inst.operands_end();
  // A result is a definition by its place, and has no mark for that.
  for (; Operand != End; ++Operand, ++Record) {
    if (isPlainVirtual<true>(*Operand))
      *Record = operandOf(OperandKind::Virtual, number(Operand->getReg()));
    else if (isResult(*Operand))
      *Record = readRegister(*Operand, /*IsResult=*/true);
    else
      break;
  }
  const uint32_t DefCount = Operand - Inst.operands_begin();
  for (; Operand != End; ++Operand, ++Record) {
    if (isPlainVirtual<false>(*Operand))
      *Record = operandOf(OperandKind::Virtual, number(Operand->getReg()));
    else if (Operand->isReg())
      *Record = readRegister(*Operand, /*IsResult=*/false);
    else
      *Record = readOperand(*Operand);
  }
  const uint32_t FirstMem = Mems.size();
  for (MachineMemOperand *Mem : Inst.memoperands())
    readMem(*Mem);

  Known.Insts.push_back(&Inst);
  Known.HasBundles |= Inst.isBundledWithPred();
  *addTo(Insts) = {name(Numbered::Opcode, Inst.getOpcode()),
                   Inst.getFlags(),
                   DefCount,
                   since(FirstOperand, Operands),
                   since(FirstMem, Mems),
                   Inst.isBundledWithPred()};
}

bridge::Input Reader::read(MachineFunction &Function,
                           const VariadicUses &Variadic) {
  MF = &Function;
  TII = MF->getSubtarget().getInstrInfo();
  TRI = MF->getSubtarget().getRegisterInfo();
  MRI = &MF->getRegInfo();
  Known.Dictionary.setSubtarget(MF->getSubtarget());
  Arena.Reset();
  clearAll(Known.Regs, Known.Blocks, Known.Insts, Known.Mems, Known.Given,
           Known.Named, Blocks, Insts, Operands, Mems, Successors, LiveIns,
           BlockLiveIns, Words, Lanes, Objects, FixedObjects, Constants,
           JumpTables, JumpTargets, Attributes, TargetInfo, Globals, Nodes,
           Symbols, Subregisters, VariableNames);

  Known.HasBundles = false;
  Known.FixedCount = -MF->getFrameInfo().getObjectIndexBegin();
  readRegs();
  BlockNumbers.resize(MF->getNumBlockIDs());
  for (MachineBasicBlock &Block : *MF) {
    BlockNumbers[Block.getNumber()] = Known.Blocks.size();
    Known.Blocks.push_back(&Block);
  }
  for (MachineBasicBlock &Block : *MF)
    readBlock(Block);
  for (auto [Physical, Virtual] : MRI->liveins())
    LiveIns.push_back({name(Numbered::Physical, Physical),
                       Virtual ? number(Virtual) : bridge::None});
  readFrame();
  readTables();
  readAttributes();
  readMetadata();
  readVariableArguments(Variadic.Floats, "va_arg.floats");
  readVariableArguments(Variadic.Integers, "va_arg.integers");
  // In the machine code, that call looks like a plain one.
  if (Variadic.IndirectCall)
    Nodes.push_back({Known.Pointers.of(Variadic.IndirectCall),
                     {},
                     StringRef("calls.variadic"),
                     {}});
  const MachineFrameInfo &Info = MF->getFrameInfo();
  const bridge::Frame Frame{Info.hasCalls(),
                            Info.adjustsStack(),
                            Info.hasOpaqueSPAdjustment(),
                            Info.isFrameAddressTaken(),
                            Info.isReturnAddressTaken(),
                            Info.isMaxCallFrameSizeComputed()
                                ? Info.getMaxCallFrameSize()
                                : UINT64_MAX,
                            Info.getMaxAlign().value()};
  const MachineJumpTableInfo *Tables = MF->getJumpTableInfo();
  const uint32_t TableKind = Tables ? Tables->getEntryKind() : 0;
  const llvm::Function &IR = MF->getFunction();
  auto [Convention, IsNew] = Conventions.try_emplace(IR.getCallingConv());
  if (IsNew && IR.getCallingConv() != CallingConv::C)
    Convention->second = conventionName(IR.getContext(), IR.getCallingConv());
  // Equal sets of attributes are one object, and a set is a pointer to it.
  const auto AttributesKey =
      bit_cast<uintptr_t>(IR.getAttributes().getFnAttrs());
  return {{Blocks, Operands, Symbols, Mems, Successors, LiveIns, BlockLiveIns,
           Words, Lanes, Subregisters, Objects, FixedObjects, Constants,
           JumpTables, JumpTargets, TableKind, Frame},
          Known.Regs,
          Insts,
          IR.getName(),
          StringRef(Convention->second),
          Attributes,
          AttributesKey,
          Globals,
          Nodes,
          IR.isVarArg(),
          MRI->tracksLiveness(),
          MF->getProperties().hasLegalized(),
          MF->exposesReturnsTwice()};
}

void Reader::freeStorage() {
  freeAll(Known.Regs, Known.Insts, Known.Mems, Insts, Operands, Mems, Symbols);
}

void Reader::readBlock(MachineBasicBlock &Block) {
  const size_t FirstInst = Insts.size();
  for (MachineInstr &Inst : Block.instrs())
    readInst(Inst);

  const size_t FirstSuccessor = Successors.size();
  // The translator leaves the odds of a computed goto unknown, and so equal.
  // LLVM would go through all the edges to work out each.
  const bool AreEqual =
      !Block.empty() && Block.back().getOpcode() == TargetOpcode::G_BRINDIRECT;
  uint32_t Odds = bridge::None;
  for (auto It = Block.succ_begin(); It != Block.succ_end(); ++It) {
    if (Block.hasSuccessorProbabilities() &&
        (!AreEqual || It == Block.succ_begin()))
      Odds = Block.getSuccProbability(It).getNumerator();
    Successors.push_back({BlockNumbers[(*It)->getNumber()], Odds});
  }

  const size_t FirstLiveIn = BlockLiveIns.size();
  for (const auto &LiveIn : Block.liveins_dbg())
    BlockLiveIns.push_back(name(Numbered::Physical, LiveIn.PhysReg));

  Blocks.push_back({BlockNumbers[Block.getNumber()], Block.isEHPad(),
                    Block.isInlineAsmBrIndirectTarget(), false,
                    since(FirstInst, Insts), since(FirstSuccessor, Successors),
                    since(FirstLiveIn, BlockLiveIns)});
}

bridge::Operand Reader::readRegister(const MachineOperand &Operand,
                                     bool IsResult) {
  unsigned Role = Operand.isDef() && !IsResult ? bridge::Def : 0;
  if (Operand.isImplicit())
    Role = Operand.isDef() ? bridge::ImplicitDef : bridge::Implicit;
  uint32_t Marks = Role | (Operand.isInternalRead() ? bridge::Internal : 0) |
                   (Operand.isDead() ? bridge::Dead : 0) |
                   (Operand.isKill() ? bridge::Killed : 0) |
                   (Operand.isUndef() ? bridge::Undef : 0) |
                   (Operand.isEarlyClobber() ? bridge::EarlyClobber : 0);
  // Other ties follow from the opcode.
  const MachineInstr &Inst = *Operand.getParent();
  if (Operand.isTied() && Operand.isUse() && Inst.hasComplexRegisterTies()) {
    const unsigned Result = Inst.findTiedOperandIdx(Operand.getOperandNo());
    Marks |= (Result < UINT8_MAX ? Result + 1 : 0) << bridge::TieShift;
  }
  const Register Reg = Operand.getReg();
  if (!Reg.isVirtual())
    return operandOf(OperandKind::Physical, name(Numbered::Physical, Reg),
                     Marks);
  if (Operand.getSubReg())
    Marks |= subregisterMarks(Operand.getSubReg());
  return operandOf(OperandKind::Virtual, number(Reg), Marks);
}

/// LLVM numbers subregisters in fewer bits than the marks have for them.
uint32_t Reader::subregisterMarks(unsigned Subregister) {
  const uint32_t Name = name(Numbered::Subregister, Subregister);
  const size_t Place = find(Subregisters, Name) - Subregisters.begin();
  if (Place == Subregisters.size())
    Subregisters.push_back(Name);
  return (Place + 1) << bridge::SubregisterShift;
}

bridge::Range Reader::addWords(const APInt &Value) {
  const size_t First = Words.size();
  append_range(Words, ArrayRef(Value.getRawData(), Value.getNumWords()));
  return since(First, Words);
}

bridge::Operand Reader::readOperand(const MachineOperand &Operand) {
  switch (Operand.getType()) {
  case MachineOperand::MO_Immediate:
    return {OperandKind::Imm, 0, 0, {Operand.getImm()}};
  case MachineOperand::MO_CImmediate:
    return readInt(Operand.getCImm()->getValue());
  case MachineOperand::MO_FPImmediate:
    return readFloat(*Operand.getFPImm());
  case MachineOperand::MO_Predicate:
    return predicateOf(Operand.getPredicate());
  case MachineOperand::MO_MachineBasicBlock:
    return operandOf(OperandKind::Block,
                     BlockNumbers[Operand.getMBB()->getNumber()]);
  case MachineOperand::MO_IntrinsicID:
    return operandOf(OperandKind::Intrinsic,
                     name(Numbered::Intrinsic, Operand.getIntrinsicID()));
  case MachineOperand::MO_ShuffleMask: {
    const size_t First = Lanes.size();
    append_range(Lanes, Operand.getShuffleMask());
    return operandOf(OperandKind::Mask, First, Operand.getShuffleMask().size());
  }
  case MachineOperand::MO_RegisterMask:
    return operandOf(OperandKind::RegisterMask, maskName(Operand));
  case MachineOperand::MO_Metadata:
    return readMetadata(*Operand.getMetadata());
  case MachineOperand::MO_GlobalAddress:
    return readSymbol(Operand, SymbolKind::Global,
                      globalName(*Operand.getGlobal()));
  case MachineOperand::MO_ExternalSymbol:
    return readSymbol(Operand, SymbolKind::External,
                      quotedName(Operand.getSymbolName()));
  case MachineOperand::MO_BlockAddress:
    return readSymbol(
        Operand, SymbolKind::BlockAddress,
        printedName(MachineOperand::CreateBA(Operand.getBlockAddress(), 0)));
  case MachineOperand::MO_MCSymbol:
    return readSymbol(
        Operand, SymbolKind::Label,
        printedName(MachineOperand::CreateMCSymbol(Operand.getMCSymbol())));
  case MachineOperand::MO_ConstantPoolIndex:
    return readSymbol(Operand, SymbolKind::Constant, Operand.getIndex());
  case MachineOperand::MO_JumpTableIndex:
    return readSymbol(Operand, SymbolKind::JumpTable, Operand.getIndex());
  case MachineOperand::MO_FrameIndex:
    if (Operand.getIndex() < 0)
      return readSymbol(Operand, SymbolKind::FixedStack,
                        Known.fixedId(Operand.getIndex()));
    return readSymbol(Operand, SymbolKind::Stack, Operand.getIndex());
  default:
    return readGiven(Operand);
  }
}

/// gmir extends a number by its sign, to the end of its last word.
bridge::Operand Reader::readInt(const APInt &Value) {
  const unsigned Bits = Value.getBitWidth();
  if (Bits <= 64 || Value.isSignedIntN(64))
    return {OperandKind::Int, 0, Bits, {Value.getSExtValue()}};
  return operandOf(OperandKind::WideInt, Bits,
                   addWords(Value.sext(alignTo(Bits, 64))).Start);
}

bridge::Operand Reader::readFloat(const ConstantFP &Value) {
  const Type::TypeID Format = Value.getType()->getTypeID();
  const APInt Bits = Value.getValueAPF().bitcastToAPInt();
  if (Format >= Type::X86_FP80TyID)
    return {OperandKind::WideFloat,
            static_cast<uint8_t>(Format - Type::X86_FP80TyID),
            addWords(Bits).Start,
            {0}};
  return {OperandKind::Float,
          static_cast<uint8_t>(Format),
          0,
          {static_cast<int64_t>(Bits.getZExtValue())}};
}

bridge::Operand Reader::readMetadata(const MDNode &Node) {
  if (const auto *Expression = dyn_cast<DIExpression>(&Node)) {
    if (!Expression->getNumElements())
      return operandOf(OperandKind::Expression, 0);
    // A fragment alone is its operator and two numbers.
    const auto Part = Expression->getFragmentInfo();
    if (Part && Expression->getNumElements() == 3 && Part->SizeInBits &&
        Part->endInBits() <= UINT32_MAX)
      return operandOf(OperandKind::Expression, Part->OffsetInBits,
                       Part->SizeInBits);
  }
  const uint32_t Handle = Known.Pointers.of(&Node);
  if (Node.getNumOperands() == 1)
    if (const auto *String = dyn_cast_or_null<MDString>(Node.getOperand(0)))
      Nodes.push_back({Handle, {}, {}, String->getString()});
  return operandOf(OperandKind::Metadata, Handle);
}

bridge::Operand Reader::readSymbol(const MachineOperand &Operand,
                                   SymbolKind Kind, uint32_t Id) {
  uint32_t Flags = 0;
  if (const unsigned Bits = Operand.getTargetFlags()) {
    Flags = name(Numbered::TargetFlags, Bits);
    // A flag that has no name would be lost on the way back.
    if (!Flags || Known.Dictionary.number(Numbered::TargetFlags, Flags) != Bits)
      return readGiven(Operand);
  }
  if (Kind <= SymbolKind::Label)
    Known.Named.try_emplace({Kind, Id}, &Operand);
  const bool HasOffset = !Operand.isFI() && !Operand.isJTI();
  Symbols.push_back({Kind, Id, 0, Flags, HasOffset ? Operand.getOffset() : 0});
  return operandOf(OperandKind::Symbol, Symbols.size() - 1);
}

bridge::Operand Reader::readGiven(const MachineOperand &Operand) {
  Known.Given.push_back(&Operand);
  return operandOf(OperandKind::Given, Known.Given.size() - 1);
}

uint32_t Reader::maskName(const MachineOperand &Operand) {
  const ArrayRef<const uint32_t *> Masks = TRI->getRegMasks();
  const auto *const Listed = find(Masks, Operand.getRegMask());
  if (Listed != Masks.end())
    return name(Numbered::RegisterMask, Listed - Masks.begin());
  SmallString<256> Spelling("CustomRegMask(");
  raw_svector_ostream Out(Spelling);
  ListSeparator Comma(",");
  for (unsigned Reg = 1; Reg < TRI->getNumRegs(); ++Reg)
    if (!Operand.clobbersPhysReg(Reg))
      Out << Comma << printReg(Reg, TRI);
  Out << ')';
  return bridge::gmir_name(Spelling.str());
}

/// Also adds a record of the global, if gmir has not been told of it.
uint32_t Reader::globalName(const GlobalValue &Global) {
  auto &Told = isa<llvm::Function>(Global) ? FunctionNames : VariableNames;
  auto [Entry, IsNew] = Told.try_emplace(&Global);
  if (!IsNew)
    return Entry->second;
  if (Global.hasName()) {
    Entry->second = quotedName(Global.getName());
  } else {
    SmallString<16> Numeral;
    raw_svector_ostream Out(Numeral);
    Global.printAsOperand(Out, /*PrintType=*/false);
    Entry->second = bridge::gmir_name(Numeral.str().drop_front());
  }
  readGlobal(Global, Entry->second);
  return Entry->second;
}

void Reader::readMem(MachineMemOperand &Mem) {
  bridge::Mem &Record = *addTo(Mems);
  Record.Flags = Mem.getFlags();
  Record.Ordering = static_cast<uint8_t>(Mem.getSuccessOrdering());
  Record.FailureOrdering = static_cast<uint8_t>(Mem.getFailureOrdering());
  Record.Ty = types::pack(Mem.getMemoryType());
  Record.Space = Mem.getAddrSpace();
  Record.Offset = Mem.getOffset();
  Record.BaseAlign = Mem.getBaseAlign().value();
  Record.Aliasing = Known.Aliasing.of(Mem.getAAInfo());
  Record.RangeNode = Known.Pointers.of(Mem.getRanges());
  const unsigned OwnFlags =
      Mem.getFlags() & -unsigned{MachineMemOperand::MOTargetFlag1};
  Record.TargetFlags = OwnFlags ? name(Numbered::MemoryFlags, OwnFlags) : 0;
  Record.Scope = 0;
  if (Mem.getSyncScopeID() != SyncScope::System) {
    const LLVMContext &Context = MF->getFunction().getContext();
    Record.Scope = bridge::gmir_name(
        Context.getSyncScopeName(Mem.getSyncScopeID()).value_or(""));
  }

  using bridge::BaseKind;
  Record.Base = BaseKind::None;
  Record.BaseId = 0;
  const PseudoSourceValue *Pseudo = Mem.getPseudoValue();
  if (const auto *Slot =
          dyn_cast_or_null<FixedStackPseudoSourceValue>(Pseudo)) {
    const int Index = Slot->getFrameIndex();
    Record.Base = Index < 0 ? BaseKind::FixedStack : BaseKind::Stack;
    Record.BaseId = Index < 0 ? Known.fixedId(Index) : Index;
  } else if (Pseudo && Pseudo->kind() <= PseudoSourceValue::ConstantPool) {
    static constexpr BaseKind Kinds[] = {BaseKind::CallStack, BaseKind::Got,
                                         BaseKind::JumpTable,
                                         BaseKind::ConstantPool};
    Record.Base = Kinds[Pseudo->kind()];
  } else if (Pseudo || Mem.getValue()) {
    Record.Base = BaseKind::Handle;
    Record.BaseId = Known.Pointers.of(Mem.getOpaqueValue());
  }
  Known.Mems.push_back(&Mem);
}

void Reader::readGlobal(const GlobalValue &Global, uint32_t Name) {
  const DataLayout &Layout = MF->getDataLayout();
  bridge::Global Record{};
  Record.Name = Name;
  Record.Linkage = linkageName(Global.getLinkage());
  Record.Section = Global.getSection();
  Record.Space = Global.getAddressSpace();
  Record.Visibility = Global.getVisibility();
  Record.IsDsoLocal = MF->getTarget().shouldAssumeDSOLocal(&Global);
  Record.IsFunction = isa<llvm::Function>(Global);
  Record.IsVariadic =
      Record.IsFunction && cast<llvm::Function>(Global).isVarArg();
  Record.IsDeclaration = Global.isDeclaration();
  Record.IsIfunc = isa<GlobalIFunc>(Global);
  Record.IsAlias = Record.IsIfunc || isa<GlobalAlias>(Global);
  Record.Align = Global.getPointerAlignment(Layout).value();
  if (Global.getValueType()->isSized())
    Record.Size =
        Layout.getTypeAllocSize(Global.getValueType()).getKnownMinValue();
  if (Global.isThreadLocal())
    Record.TlsModel = MF->getTarget().getTLSModel(&Global) + 1;
  if (const auto *Variable = dyn_cast<GlobalVariable>(&Global)) {
    Record.IsConstant = Variable->isConstant();
    if (const auto Model = Variable->getCodeModel())
      Record.CodeModel = codeModelName(*Model);
  }
  // An alias lies as far off as what it names.
  if (MF->getTarget().isLargeGlobalValue(&Global))
    Record.CodeModel = codeModelName(CodeModel::Large);
  if (const auto Allowed = Global.getAbsoluteSymbolRange()) {
    Record.IsAbsolute = true;
    if (const APInt *Address = Allowed->getSingleElement()) {
      Record.HasAbsoluteAddress = true;
      Record.AbsoluteAddress = Address->getLimitedValue();
    }
  }
  Globals.push_back(Record);
}

void Reader::readFrame() {
  const MachineFrameInfo &Info = MF->getFrameInfo();
  auto Object = [&](int Index) -> bridge::Object {
    if (Info.isDeadObjectIndex(Index))
      return {0, 1, 0, false};
    return {static_cast<uint64_t>(Info.getObjectSize(Index)),
            Info.getObjectAlign(Index).value(), Info.getObjectOffset(Index),
            Info.isVariableSizedObjectIndex(Index)};
  };
  for (int Index = 0; Index < Info.getObjectIndexEnd(); ++Index)
    Objects.push_back(Object(Index));
  for (int Index = Info.getObjectIndexBegin(); Index < 0; ++Index)
    FixedObjects.push_back(Object(Index));
}

void Reader::readTables() {
  for (const auto &Entry : MF->getConstantPool()->getConstants()) {
    bridge::Constant Record{{}, {}, Entry.getAlign().value()};
    const TypeSize Size =
        Entry.isMachineConstantPoolEntry()
            ? TypeSize::getZero()
            : Entry.Val.ConstVal->getType()->getPrimitiveSizeInBits();
    if (Size.isNonZero() && Size.isFixed()) {
      // As one integer, it has the same bytes in memory in either byte order.
      auto *Whole = IntegerType::get(MF->getFunction().getContext(), Size);
      const auto *Bits = dyn_cast_or_null<ConstantInt>(ConstantFoldCastOperand(
          Instruction::BitCast, const_cast<Constant *>(Entry.Val.ConstVal),
          Whole, MF->getDataLayout()));
      if (Bits) {
        Record.Ty = types::pack(LLT::scalar(Size));
        Record.Words = addWords(Bits->getValue());
      }
    }
    Constants.push_back(Record);
  }

  if (const MachineJumpTableInfo *Tables = MF->getJumpTableInfo()) {
    for (const MachineJumpTableEntry &Table : Tables->getJumpTables()) {
      const size_t First = JumpTargets.size();
      for (const MachineBasicBlock *Target : Table.MBBs)
        JumpTargets.push_back(BlockNumbers[Target->getNumber()]);
      JumpTables.push_back(since(First, JumpTargets));
    }
  }
}

void Reader::readAttributes() {
  const AttributeSet All = MF->getFunction().getAttributes().getFnAttrs();
  if (!DescribedAttributes.insert(All).second)
    return;
  for (const Attribute Each : All) {
    if (Each.isStringAttribute())
      Attributes.push_back({Each.getKindAsString(), Each.getValueAsString()});
    else
      Attributes.push_back(
          {Attribute::getNameFromAttrKind(Each.getKindAsEnum()), {}});
  }
  // The first of two values counts.
  Attributes.insert(Attributes.begin(), {StringRef("target-cpu"), cpuOf(*MF)});
  Attributes.push_back(
      {StringRef("target-features"), MF->getTarget().getTargetFeatureString()});
}

void Reader::readMetadata() {
  const llvm::Function &IR = MF->getFunction();
  SmallVector<std::pair<unsigned, MDNode *>, 8> Attached;
  SmallVector<StringRef, 64> Kinds;
  IR.getAllMetadata(Attached);
  for (auto [Kind, Node] : Attached) {
    auto Integer = [](const MDOperand &Item) {
      return mdconst::dyn_extract_or_null<ConstantInt>(Item);
    };
    if (!isa<MDTuple>(Node) || !all_of(Node->operands(), Integer))
      continue;
    if (Kinds.empty())
      IR.getContext().getMDKindNames(Kinds);
    const size_t First = Words.size();
    for (const MDOperand &Item : Node->operands())
      addWords(Integer(Item)->getValue().sextOrTrunc(64));
    Nodes.push_back(
        {Known.Pointers.of(Node), since(First, Words), Kinds[Kind], {}});
  }
}

/// A `G_VAARG` has only a size. This lists, as the function's metadata of this
/// kind, the sizes in bits that `Reads` take.
void Reader::readVariableArguments(ArrayRef<const VAArgInst *> Reads,
                                   StringRef Kind) {
  if (Reads.empty())
    return;
  const size_t First = Words.size();
  for (const VAArgInst *Read : Reads)
    Words.push_back(
        Read->getType()->getPrimitiveSizeInBits().getKnownMinValue());
  Nodes.push_back(
      {Known.Pointers.of(Reads.back()), since(First, Words), Kind, {}});
}

bridge::Span<bridge::Pair> Reader::targetInfo() {
  if (!TargetInfo.empty())
    return TargetInfo;
  const std::unique_ptr<yaml::MachineFunctionInfo> Info(
      MF->getTarget().convertFuncInfoToYAML(*MF));
  LeafCollector Collector(Strings, TargetInfo);
  if (Info)
    Info->mappingImpl(Collector);
  return TargetInfo;
}
