// From gmir's edits to a machine function.
//
// New instructions are made first, as they borrow operands and locations from
// old ones. Then the old ones that are not kept go, and the rest take their
// places. An instruction that is already in its place is not touched.

#include "Convert.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/CodeGen/MIRParser/MIParser.h"
#include "llvm/CodeGen/MachineConstantPool.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineJumpTableInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/PseudoSourceValueManager.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;
using namespace gmir;
using bridge::OperandKind;

// `src/encoding.rs` relies on these numbers.
static_assert(MachineInstr::FmNoNans == 1 << 4 &&
              MachineInstr::InBounds == 1 << 22);
static_assert(MachineMemOperand::MOInvariant == 1 << 5);
static_assert(static_cast<int>(AtomicOrdering::SequentiallyConsistent) == 7);
static_assert(CmpInst::ICMP_EQ == 32 && MachineJumpTableInfo::EK_Custom32 == 6);

namespace {

LLT typeOf(const bridge::Type &Type) {
  if (Type.Kind == bridge::TypeKind::None)
    return LLT();
  if (Type.Kind == bridge::TypeKind::Token)
    return LLT::token();
  const LLT Lane = Type.Kind == bridge::TypeKind::Pointer
                       ? LLT::pointer(Type.Space, Type.Bits)
                       : LLT::scalar(Type.Bits);
  return LLT::scalarOrVector(ElementCount::get(Type.Lanes, Type.IsScalable),
                             Lane);
}

/// The number below `Count` that `Matches`, or `None`, remembered under `Name`.
/// A compile asks for a few names among tens of thousands, so searching for
/// each costs far less than a table of them all.
template <typename Test>
unsigned search(StringMap<unsigned> &Found, StringRef Name, unsigned Count,
                Test Matches) {
  auto [Entry, IsNew] = Found.try_emplace(Name, bridge::None);
  for (unsigned Number = 0; IsNew && Number < Count; ++Number)
    if (Matches(Number))
      return Entry->second = Number;
  return Entry->second;
}

/// Adds the registers that the opcode always reads or writes, where a rule has
/// left them out.
void addMissingImplicitOperands(MachineFunction &MF, MachineInstr &Inst) {
  auto Add = [&](MCRegister Reg, bool IsDef) {
    auto IsListed = [&](const MachineOperand &Operand) {
      return Operand.isReg() && Operand.isImplicit() &&
             Operand.isDef() == IsDef && Operand.getReg().isPhysical() &&
             MF.getSubtarget().getRegisterInfo()->regsOverlap(Operand.getReg(),
                                                              Reg);
    };
    if (none_of(Inst.operands(), IsListed))
      Inst.addOperand(MF, MachineOperand::CreateReg(Reg, IsDef, true));
  };
  for (const MCPhysReg Reg : Inst.getDesc().implicit_defs())
    Add(Reg, true);
  for (const MCPhysReg Reg : Inst.getDesc().implicit_uses())
    Add(Reg, false);
}

/// Makes `Old` the instruction before `Next`, which moves on if it is `Old`.
void moveBefore(MachineBasicBlock::instr_iterator &Next,
                MachineBasicBlock &Block, MachineInstr &Old) {
  if (Old.getIterator() == Next)
    ++Next;
  else
    Block.splice(Next, Old.getParent(), &Old);
}

/// Gives `Inst` what `Origin` has besides its operands and location.
void inherit(MachineFunction &MF, MachineInstr &Inst, MachineInstr &Origin) {
  if (MDNode *Sections = Origin.getPCSections())
    Inst.setPCSections(MF, Sections);
  if (MDNode *Relaxations = Origin.getMMRAMetadata())
    Inst.setMMRAMetadata(MF, Relaxations);
  if (Inst.getOpcode() != Origin.getOpcode() || Inst.isPreISelOpcode())
    return;
  Inst.cloneInstrSymbols(MF, Origin);
  Inst.setCFIType(MF, Origin.getCFIType());
  Inst.setDebugInstrNum(Origin.peekDebugInstrNum());
  if (Origin.shouldUpdateAdditionalCallInfo())
    MF.copyAdditionalCallInfo(&Origin, &Inst);
}

} // namespace

Writer::Writer(Originals &Known) : Known(Known) {}
Writer::~Writer() = default;

StringRef Writer::apply(MachineFunction &Function, const bridge::Edit &Edits) {
  MF = &Function;
  TII = MF->getSubtarget().getInstrInfo();
  TRI = MF->getSubtarget().getRegisterInfo();
  Whole = &Edits;
  Edit = &Edits.Body;
  Error.clear();

  applyRegs();
  applyLayout();
  applyFrame();
  applyTables();
  replaceRegs();
  Made.clear();
  for (const bridge::Step &Step : Edits.Steps)
    Made.push_back(Step.Kept ? nullptr : make(Step));
  if (Error.empty()) {
    eraseUnkept();
    for (const bridge::Block &Block : Edit->Blocks)
      place(Block);
  }
  for (const bridge::Block &Block : Edit->Blocks)
    applyEdges(Block);
  return Error;
}

void Writer::applyRegs() {
  MachineRegisterInfo &MRI = MF->getRegInfo();
  for (const bridge::Reg &Record : Whole->Regs) {
    // New registers come in the order of their numbers.
    const bool IsNew = Record.Id == Known.Regs.size();
    if (IsNew)
      Known.Regs.push_back(MRI.createGenericVirtualRegister(typeOf(Record.Ty)));
    else
      MRI.setType(Known.Regs[Record.Id], typeOf(Record.Ty));

    const Register Reg = Known.Regs[Record.Id];
    const StringRef Name = Record.Class.ref();
    if (IsNew && Name.empty())
      continue;
    if (Name.empty())
      MRI.setRegClassOrRegBank(Reg, static_cast<RegisterBank *>(nullptr));
    else if (const TargetRegisterClass *Class = names().getRegClass(Name))
      MRI.setRegClass(Reg, Class);
    else if (const RegisterBank *Bank = names().getRegBank(Name))
      MRI.setRegBank(Reg, *Bank);
    else
      unknown("register class", Name);
  }
  for (const bridge::LiveIn &LiveIn : Edit->LiveIns) {
    const MCRegister Physical = physical(LiveIn.Physical.ref());
    if (LiveIn.Reg != bridge::None)
      MRI.addLiveIn(Physical, Known.Regs[LiveIn.Reg]);
    else if (!MRI.isLiveIn(Physical))
      MRI.addLiveIn(Physical);
  }
}

void Writer::applyLayout() {
  auto Next = MF->begin();
  const BasicBlock *Source = nullptr;
  for (const bridge::Block &Record : Edit->Blocks) {
    if (Record.Id >= Known.Blocks.size())
      Known.Blocks.resize(Record.Id + 1);
    MachineBasicBlock *&Block = Known.Blocks[Record.Id];
    if (!Block) {
      Block = MF->CreateMachineBasicBlock(Source);
      MF->insert(Next, Block);
    } else if (Block->getIterator() == Next) {
      ++Next;
    } else {
      MF->splice(Next, Block);
    }
    Source = Block->getBasicBlock();
  }
}

void Writer::applyEdges(const bridge::Block &Record) {
  MachineBasicBlock &Block = *Known.Blocks[Record.Id];
  for (const bridge::LiveIn &LiveIn : Record.LiveIns.of(Edit->BlockLiveIns)) {
    const MCRegister Reg = physical(LiveIn.Physical.ref());
    if (!Block.isLiveIn(Reg))
      Block.addLiveIn(Reg);
  }
  if (!Record.HasNewSuccessors)
    return;
  while (!Block.succ_empty())
    Block.removeSuccessor(std::prev(Block.succ_end()));
  for (const bridge::Successor &Edge : Record.Successors.of(Edit->Successors))
    Block.addSuccessor(Known.Blocks[Edge.Block],
                       Edge.Probability == bridge::None
                           ? BranchProbability::getUnknown()
                           : BranchProbability::getRaw(Edge.Probability));
  Block.normalizeSuccProbs();
}

void Writer::applyFrame() {
  MachineFrameInfo &Info = MF->getFrameInfo();
  const bridge::Frame &Frame = Edit->FrameInfo;
  Info.setHasCalls(Frame.HasCalls);
  Info.setAdjustsStack(Frame.AdjustsStack);
  Info.setHasOpaqueSPAdjustment(Frame.HasOpaqueStackAdjustment);
  Info.setFrameAddressIsTaken(Frame.IsFrameAddressTaken);
  Info.setReturnAddressIsTaken(Frame.IsReturnAddressTaken);
  Info.setMaxCallFrameSize(Frame.MaxCallFrameSize);
  if (Frame.MaxAlign > Info.getMaxAlign().value())
    Info.ensureMaxAlignment(Align(Frame.MaxAlign));

  for (const bridge::Object &Object : Edit->Objects) {
    if (Object.IsVariableSized)
      Info.CreateVariableSizedObject(Align(Object.Align), nullptr);
    else
      Info.CreateStackObject(Object.Size, Align(Object.Align), false);
  }
  for (const bridge::Object &Object : Edit->FixedObjects) {
    const int Index = Info.CreateFixedObject(Object.Size, Object.Offset, false);
    Info.setObjectAlignment(Index, Align(Object.Align));
  }
}

void Writer::applyTables() {
  MachineConstantPool &Pool = *MF->getConstantPool();
  ConstantIndices.resize(Pool.getConstants().size());
  std::iota(ConstantIndices.begin(), ConstantIndices.end(), 0);
  for (const bridge::Constant &Record : Edit->Constants) {
    const unsigned Width = Record.Ty.Bits;
    const APInt Bits(Width * Record.Ty.Lanes, Record.Words.of(Edit->Words));
    SmallVector<Constant *, 16> Lanes;
    for (unsigned Lane = 0; Lane < Record.Ty.Lanes; ++Lane)
      Lanes.push_back(ConstantInt::get(MF->getFunction().getContext(),
                                       Bits.extractBits(Width, Lane * Width)));
    Constant *Value = Lanes.size() == 1 ? Lanes[0] : ConstantVector::get(Lanes);
    ConstantIndices.push_back(
        Pool.getConstantPoolIndex(Value, Align(Record.Align)));
  }

  if (!Edit->JumpTables.Size)
    return;
  // The kind has no setter, so all tables are made anew.
  const auto Kind =
      static_cast<MachineJumpTableInfo::JTEntryKind>(Edit->JumpTableKind);
  MachineJumpTableInfo &Tables = *MF->getOrCreateJumpTableInfo(Kind);
  Tables = MachineJumpTableInfo(Kind);
  for (const bridge::Range &Table : Edit->JumpTables) {
    std::vector<MachineBasicBlock *> Targets;
    for (const uint32_t Target : Table.of(Edit->JumpTargets))
      Targets.push_back(Known.Blocks[Target]);
    Tables.createJumpTableIndex(Targets);
  }
}

void Writer::replaceRegs() {
  for (const bridge::Replacement &Change : Whole->Replacements) {
    MachineOperand &Operand =
        Known.Insts[Change.Inst]->getOperand(Change.Operand);
    Operand.setReg(Known.Regs[Change.Reg]);
    if (Operand.isUse())
      Operand.setIsKill(Change.IsKilled);
  }
}

/// Also takes all bundles apart, for `place` to join again.
void Writer::eraseUnkept() {
  if (Known.HasBundles)
    for (MachineInstr *Old : Known.Insts)
      if (Old->isBundledWithSucc())
        Old->unbundleFromSucc();

  BitVector IsUnkept(Known.Insts.size(), true);
  for (const bridge::Step &Step : Whole->Steps)
    if (Step.Kept)
      IsUnkept.reset(Step.Origin, Step.Origin + Step.Kept);
  for (const unsigned Index : IsUnkept.set_bits()) {
    MachineInstr *Old = Known.Insts[Index];
    if (Old->isCandidateForAdditionalCallInfo())
      MF->eraseAdditionalCallInfo(Old);
    Old->eraseFromParent();
  }
}

void Writer::place(const bridge::Block &Record) {
  MachineBasicBlock &Block = *Known.Blocks[Record.Id];
  // All that stands before `Next` is final.
  MachineBasicBlock::instr_iterator Next = Block.instr_begin();
  for (uint32_t At = Record.Insts.Start; At < Record.Insts.End; ++At) {
    const bridge::Step &Step = Whole->Steps[At];
    if (!Step.Kept) {
      Block.insert(Next, Made[At]);
    } else {
      const auto Run = ArrayRef(Known.Insts).slice(Step.Origin, Step.Kept);
      if (Run.front()->getIterator() == Next &&
          Run.back()->getParent() == &Block)
        Next = std::next(Run.back()->getIterator());
      else
        for (MachineInstr *Old : Run)
          moveBefore(Next, Block, *Old);
    }
    if (Step.Made.IsBundled && At > Record.Insts.Start)
      std::prev(Next)->bundleWithPred();
  }
}

MachineInstr *Writer::make(const bridge::Step &Step) {
  const bridge::Inst &Record = Step.Made;
  MachineInstr *Origin =
      Step.Origin == bridge::None ? nullptr : Known.Insts[Step.Origin];
  const MCInstrDesc &Description = TII->get(opcode(Step));
  MachineInstr *Inst = MF->CreateMachineInstr(
      Description, Origin ? Origin->getDebugLoc() : DebugLoc(),
      /*NoImplicit=*/true);
  Inst->setFlags(Record.Flags);

  const auto Operands = Record.Operands.of(Edit->Operands);
  for (const bridge::Operand &Operand : Operands) {
    const bool IsPlainVirtual =
        Operand.Kind == OperandKind::Virtual && Operand.Marks <= bridge::Def;
    if (IsPlainVirtual)
      Inst->addOperand(*MF,
                       MachineOperand::CreateReg(Known.Regs[Operand.Number],
                                                 Operand.Marks == bridge::Def));
    else
      Inst->addOperand(*MF, operand(Operand));
  }
  if (!Description.isPreISelOpcode() && Error.empty()) {
    if (Inst->getNumExplicitOperands() > Inst->getNumOperands())
      Error = ("`" + name(Record.Name) + "` has too few operands").str();
    for (auto [Index, Operand] : enumerate(Operands))
      if (Operand.Tie && !Inst->getOperand(Index).isTied())
        Inst->tieOperands(Operand.Tie - 1, Index);
    addMissingImplicitOperands(*MF, *Inst);
  }

  for (const bridge::Mem &Mem : Record.Mems.of(Whole->Mems))
    Inst->addMemOperand(*MF, mem(Mem));
  if (Origin)
    inherit(*MF, *Inst, *Origin);
  return Inst;
}

MachineOperand Writer::operand(const bridge::Operand &Record) {
  LLVMContext &Context = MF->getFunction().getContext();
  auto RegisterOperand = [&](Register Reg, unsigned Subregister) {
    auto Has = [&](bridge::Mark Mark) { return (Record.Marks & Mark) != 0; };
    return MachineOperand::CreateReg(
        Reg, Has(bridge::Def), Has(bridge::Implicit), Has(bridge::Killed),
        Has(bridge::Dead), Has(bridge::Undef), Has(bridge::EarlyClobber),
        Subregister, /*isDebug=*/false, Has(bridge::Internal));
  };
  switch (Record.Kind) {
  case OperandKind::Virtual:
    return RegisterOperand(Known.Regs[Record.Number], 0);
  case OperandKind::Subregister:
    return RegisterOperand(Known.Regs[Record.Number],
                           subregister(name(Record.Value)));
  case OperandKind::Physical:
    return RegisterOperand(physical(name(Record.Number)), 0);
  case OperandKind::Imm:
    return MachineOperand::CreateImm(Record.Value);
  case OperandKind::Int:
    return MachineOperand::CreateCImm(ConstantInt::get(
        Context, APInt(Record.Number, Record.Value, /*isSigned=*/true)));
  case OperandKind::WideInt: {
    const ArrayRef Words(&Edit->Words[Record.Value],
                         APInt::getNumWords(Record.Number));
    return MachineOperand::CreateCImm(
        ConstantInt::get(Context, APInt(Record.Number, Words)));
  }
  case OperandKind::Float: {
    const fltSemantics &Format =
        Type::getPrimitiveType(Context,
                               static_cast<Type::TypeID>(Record.Number))
            ->getFltSemantics();
    const APInt Bits(APFloat::getSizeInBits(Format), Record.Value);
    return MachineOperand::CreateFPImm(
        ConstantFP::get(Context, APFloat(Format, Bits)));
  }
  case OperandKind::Predicate:
    return MachineOperand::CreatePredicate(Record.Number);
  case OperandKind::Block:
    return MachineOperand::CreateMBB(Known.Blocks[Record.Number]);
  case OperandKind::Intrinsic: {
    const StringRef Name = name(Record.Number);
    unsigned &Id = Intrinsics[Name];
    if (!Id)
      Id = Intrinsic::lookupIntrinsicID(Name);
    return Id ? MachineOperand::CreateIntrinsicID(Id)
              : unknown("intrinsic", Name);
  }
  case OperandKind::Mask:
    return MachineOperand::CreateShuffleMask(
        MF->allocateShuffleMask({&Edit->Lanes[Record.Value], Record.Number}));
  case OperandKind::Given:
    return *Known.Given[Record.Number];
  case OperandKind::Symbol:
    return symbol(Whole->Symbols[Record.Number]);
  case OperandKind::Spelled:
    return spelled(name(Record.Number));
  }
  llvm_unreachable("every kind of operand has a case");
}

MachineOperand Writer::symbol(const bridge::Symbol &Record) {
  using bridge::SymbolKind;
  const StringRef Name = Record.Name.ref();
  const int Id = static_cast<int>(Record.Id);
  auto Bare = [&]() -> MachineOperand {
    switch (Record.Kind) {
    case SymbolKind::Given:
      return *Known.Given[Id];
    case SymbolKind::Global:
      if (auto *Global = MF->getFunction().getParent()->getNamedValue(Name))
        return MachineOperand::CreateGA(Global, 0);
      return unknown("global", Name);
    case SymbolKind::External:
      return MachineOperand::CreateES(MF->createExternalSymbolName(Name));
    case SymbolKind::Constant:
      return MachineOperand::CreateCPI(ConstantIndices[Id], 0);
    case SymbolKind::JumpTable:
      return MachineOperand::CreateJTI(Id);
    case SymbolKind::Stack:
      return MachineOperand::CreateFI(Id);
    case SymbolKind::FixedStack:
      return MachineOperand::CreateFI(Known.fixedIndex(Id));
    }
    llvm_unreachable("every kind of symbol has a case");
  };
  MachineOperand Operand = Bare();
  if (!Operand.isImm() && !Operand.isFI() && !Operand.isJTI())
    Operand.setOffset(Record.Offset);
  Operand.setTargetFlags(targetFlags(Record.Flags.ref()));
  return Operand;
}

MachineOperand Writer::spelled(StringRef Text) {
  const Module &IR = *MF->getFunction().getParent();
  SMDiagnostic Ignored;
  StringRef Rest = Text;
  if (Rest.consume_front("!DIExpression")) {
    unsigned Length = 0;
    if (const DIExpression *Expression = parseDIExpressionBodyAtBeginning(
            Rest.str(), Length, Ignored, IR, nullptr))
      return MachineOperand::CreateMetadata(Expression);
  } else if (Rest.consume_front("%subreg.")) {
    return MachineOperand::CreateImm(subregister(Rest));
  } else if (Rest.consume_front("CustomRegMask(") && Rest.consume_back(")")) {
    uint32_t *Mask = MF->allocateRegMask();
    for (const StringRef Item : split(Rest, ',')) {
      if (Item.empty())
        continue;
      const unsigned Reg = physical(Item.ltrim(" $")).id();
      Mask[Reg / 32] |= 1U << (Reg % 32);
    }
    return MachineOperand::CreateRegMask(Mask);
  } else if (const uint32_t *Mask = names().getRegMask(Text)) {
    return MachineOperand::CreateRegMask(Mask);
  } else if (const auto *Value = dyn_cast_or_null<ConstantFP>(
                 parseConstantValue(Text.str(), Ignored, IR))) {
    return MachineOperand::CreateFPImm(Value);
  }
  return unknown("operand", Text);
}

MachinePointerInfo Writer::base(const bridge::Mem &Record) {
  using bridge::BaseKind;
  PseudoSourceValueManager &Pseudo = MF->getPSVManager();
  MachinePointerInfo Base(Record.Space, Record.Offset);
  const int Id = static_cast<int>(Record.BaseId);
  switch (Record.Base) {
  case BaseKind::None:
    break;
  case BaseKind::Handle:
    Base.V = decltype(Base.V)::getFromOpaqueValue(Known.Pointers[Id]);
    break;
  case BaseKind::CallStack:
    Base.V = Pseudo.getStack();
    break;
  case BaseKind::Got:
    Base.V = Pseudo.getGOT();
    break;
  case BaseKind::JumpTable:
    Base.V = Pseudo.getJumpTable();
    break;
  case BaseKind::ConstantPool:
    Base.V = Pseudo.getConstantPool();
    break;
  case BaseKind::Stack:
    Base.V = Pseudo.getFixedStack(Id);
    break;
  case BaseKind::FixedStack:
    Base.V = Pseudo.getFixedStack(Known.fixedIndex(Id));
    break;
  }
  return Base;
}

MachineMemOperand *Writer::mem(const bridge::Mem &Record) {
  if (Record.Given != bridge::None)
    return Known.Mems[Record.Given];

  const bridge::MemNotes &Notes = Record.Notes;
  auto Flags = static_cast<MachineMemOperand::Flags>(Record.Flags);
  if (Notes.TargetFlags.Size)
    for (auto [Flag, Name] : TII->getSerializableMachineMemOperandTargetFlags())
      if (is_contained(split(Notes.TargetFlags.ref(), '"'), Name))
        Flags |= Flag;
  auto Node = [&](uint32_t Handle) {
    return static_cast<MDNode *>(Known.Pointers[Handle]);
  };
  const AAMDNodes Aliasing(Node(Notes.Aliasing[0]), Node(Notes.Aliasing[1]),
                           Node(Notes.Aliasing[2]), Node(Notes.Aliasing[3]),
                           Node(Notes.Aliasing[4]));
  SyncScope::ID Scope = SyncScope::System;
  if (Notes.Scope.Size)
    Scope = MF->getFunction().getContext().getOrInsertSyncScopeID(
        Notes.Scope.ref());
  return MF->getMachineMemOperand(
      base(Record), Flags, typeOf(Record.Ty), Align(Record.BaseAlign), Aliasing,
      Node(Notes.RangeNode), Scope,
      static_cast<AtomicOrdering>(Record.Ordering),
      static_cast<AtomicOrdering>(Record.FailureOrdering));
}

unsigned Writer::opcode(const bridge::Step &Step) {
  const bool IsGeneric = Step.Opcode != bridge::None;
  if (IsGeneric && Step.Opcode >= GenericOpcodes.size())
    GenericOpcodes.resize(Step.Opcode + 1, bridge::None);
  if (IsGeneric && GenericOpcodes[Step.Opcode] != bridge::None)
    return GenericOpcodes[Step.Opcode];

  const StringRef Name = name(Step.Made.Name);
  const unsigned Opcode =
      search(Opcodes, Name, TII->getNumOpcodes(), [&](unsigned Number) {
        // The first letter settles most, and spares finding their lengths.
        return Name.starts_with(*TII->getName(Number).data()) &&
               Name == TII->getName(Number);
      });
  if (Opcode == bridge::None) {
    unknown("instruction", Name);
    return TargetOpcode::KILL;
  }
  if (IsGeneric)
    GenericOpcodes[Step.Opcode] = Opcode;
  return Opcode;
}

MCRegister Writer::physical(StringRef Name) {
  if (Name == "noreg")
    return {};
  const unsigned Reg =
      search(Physicals, Name, TRI->getNumRegs(), [&](unsigned Number) {
        return Name.equals_insensitive(TRI->getName(Number));
      });
  if (Reg != bridge::None)
    return Reg;
  unknown("register", Name);
  return {};
}

unsigned Writer::subregister(StringRef Name) {
  const unsigned Index = names().getSubRegIndex(Name);
  if (!Index)
    unknown("subregister", Name);
  return Index;
}

unsigned Writer::targetFlags(StringRef List) {
  unsigned All = 0;
  while (!List.empty()) {
    StringRef Name;
    std::tie(Name, List) = List.split(',');
    unsigned Flag = 0;
    if (names().getDirectTargetFlag(Name.trim(), Flag) &&
        names().getBitmaskTargetFlag(Name.trim(), Flag))
      unknown("target flag", Name.trim());
    All |= Flag;
  }
  return All;
}

PerTargetMIParsingState &Writer::names() {
  if (!Names)
    Names = std::make_unique<PerTargetMIParsingState>(MF->getSubtarget());
  return *Names;
}

MachineOperand Writer::unknown(StringRef What, StringRef Name) {
  if (Error.empty())
    Error = ("LLVM has no " + What + " `" + Name + "`").str();
  return MachineOperand::CreateImm(0);
}
