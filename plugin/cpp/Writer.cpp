// From gmir's edits to a machine function.
//
// New instructions are made first, as they borrow operands and locations from
// old ones. Then the old ones that are not kept go, and the rest take their
// places. An instruction that is already in its place is not touched.

#include "Convert.h"
#include "Types.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/CodeGen/MachineConstantPool.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineJumpTableInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/PseudoSourceValueManager.h"
#include "llvm/CodeGen/RegisterBankInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCContext.h"

using namespace llvm;
using namespace gmir;
using bridge::OperandKind;

// gmir's flags, and the tables of `src/encoding.rs`, rely on these numbers.
static_assert(MachineInstr::FmNoNans == 1 << 4 &&
              MachineInstr::InBounds == 1 << 22);
static_assert(MachineMemOperand::MOInvariant == 1 << 5);
static_assert(static_cast<int>(AtomicOrdering::SequentiallyConsistent) == 7);
static_assert(Type::HalfTyID == 0 && Type::BFloatTyID == 1 &&
              Type::FloatTyID == 2 && Type::DoubleTyID == 3 &&
              Type::X86_FP80TyID == 4 && Type::FP128TyID == 5 &&
              Type::PPC_FP128TyID == 6);
static_assert(CmpInst::ICMP_EQ == 32 && MachineJumpTableInfo::EK_Custom32 == 6);

namespace {

Register virtualRegister(uint32_t Id) { return Register::index2VirtReg(Id); }

unsigned predicateOf(const bridge::Operand &Record) {
  if (Record.Small < bridge::FirstIntegerPredicate)
    return Record.Small;
  return Record.Small - bridge::FirstIntegerPredicate +
         CmpInst::FIRST_ICMP_PREDICATE;
}

/// One more than the index of the result that it is tied to, or 0.
unsigned tieOf(const bridge::Operand &Record) {
  const bool IsRegister = Record.Kind <= OperandKind::Physical;
  return IsRegister ? Record.Second >> bridge::TieShift & UINT8_MAX : 0;
}

MachineOperand floatOperand(LLVMContext &Context, unsigned TypeId,
                            ArrayRef<uint64_t> Words) {
  const fltSemantics &Format =
      Type::getPrimitiveType(Context, static_cast<Type::TypeID>(TypeId))
          ->getFltSemantics();
  const APInt Bits(APFloat::getSizeInBits(Format), Words);
  return MachineOperand::CreateFPImm(
      ConstantFP::get(Context, APFloat(Format, Bits)));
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

StringRef Writer::apply(MachineFunction &Function, const bridge::Edit &Edits) {
  MF = &Function;
  TII = MF->getSubtarget().getInstrInfo();
  TRI = MF->getSubtarget().getRegisterInfo();
  Banks = MF->getSubtarget().getRegBankInfo();
  Whole = &Edits;
  Edit = &Edits.Body;
  Error.clear();

  applyRegs();
  applyLayout();
  applyFrame();
  applyTables();
  replaceOperands();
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
  uint32_t LastName = 0;
  RegClassOrRegBank Last = classOrBank(LastName);
  for (const bridge::Reg &Record : Whole->Regs) {
    // New registers come in the order of their numbers.
    const bool IsNew = Record.Id >= Known.Regs.size();
    const Register Reg = virtualRegister(Record.Id);
    if (IsNew)
      MRI.createGenericVirtualRegister(types::unpack(Record.Ty));
    else if (Record.Ty != Known.Regs[Record.Id].Ty)
      MRI.setType(Reg, types::unpack(Record.Ty));

    // Neighbors mostly have one bank.
    if (Record.Class != LastName)
      Last = classOrBank(LastName = Record.Class);
    MRI.setRegClassOrRegBank(Reg, Last);
  }
  for (const bridge::LiveIn &LiveIn : Edit->LiveIns) {
    const MCRegister Physical = physical(LiveIn.Physical);
    if (LiveIn.Reg != bridge::None)
      MRI.addLiveIn(Physical, virtualRegister(LiveIn.Reg));
    else if (!MRI.isLiveIn(Physical))
      MRI.addLiveIn(Physical);
  }
}

RegClassOrRegBank Writer::classOrBank(uint32_t Name) {
  if (!Name)
    return static_cast<const RegisterBank *>(nullptr);
  // There are few banks to search, and up to a thousand classes.
  const unsigned Bank = Known.Dictionary.number(Numbered::Bank, Name);
  if (Bank != bridge::None)
    return &Banks->getRegBank(Bank);
  return TRI->getRegClass(number(Numbered::Class, Name, "register class"));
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
  for (const uint32_t Name : Record.LiveIns.of(Edit->BlockLiveIns)) {
    const MCRegister Reg = physical(Name);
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
    const LLT Ty = types::unpack(Record.Ty);
    const unsigned Width = Ty.getScalarSizeInBits();
    const APInt Bits(Ty.getSizeInBits(), Record.Words.of(Edit->Words));
    SmallVector<Constant *, 16> Lanes;
    for (unsigned Lane = 0; Lane < Bits.getBitWidth() / Width; ++Lane)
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

void Writer::replaceOperands() {
  for (const bridge::Replacement &Change : Whole->Replacements) {
    MachineOperand &Old = Known.Insts[Change.Inst]->getOperand(Change.Index);
    const bridge::Operand &New = Change.New;
    if (New.Kind == OperandKind::Predicate) {
      Old.setPredicate(predicateOf(New));
    } else if (New.Kind == OperandKind::Block) {
      Old.setMBB(Known.Blocks[New.Number]);
    } else {
      Old.setReg(virtualRegister(New.Number));
      if (Old.isUse())
        Old.setIsKill(New.Second & bridge::Killed);
    }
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
  const MCInstrDesc &Description =
      TII->get(number(Numbered::Opcode, Record.Name, "instruction"));
  MachineInstr *Inst = MF->CreateMachineInstr(
      Description, Origin ? Origin->getDebugLoc() : DebugLoc(),
      /*NoImplicit=*/true);
  Inst->setFlags(Record.Flags);

  const auto Operands = Record.Operands.of(Edit->Operands);
  for (auto [Index, Operand] : enumerate(Operands)) {
    const bool IsResult = Index < Record.DefCount;
    if (Operand.Kind == OperandKind::Virtual && !Operand.Second)
      Inst->addOperand(*MF, MachineOperand::CreateReg(
                                virtualRegister(Operand.Number), IsResult));
    else
      Inst->addOperand(*MF, operand(Operand, IsResult));
  }
  if (!Description.isPreISelOpcode() && Error.empty()) {
    if (Inst->getNumExplicitOperands() > Inst->getNumOperands())
      Error = ("`" + TII->getName(Inst->getOpcode()) + "` has too few operands")
                  .str();
    for (auto [Index, Operand] : enumerate(Operands))
      if (tieOf(Operand) && !Inst->getOperand(Index).isTied())
        Inst->tieOperands(tieOf(Operand) - 1, Index);
    addMissingImplicitOperands(*MF, *Inst);
  }

  for (const bridge::Mem &Mem : Record.Mems.of(Edit->Mems))
    Inst->addMemOperand(*MF, mem(Mem));
  if (Origin)
    inherit(*MF, *Inst, *Origin);
  return Inst;
}

MachineOperand Writer::operand(const bridge::Operand &Record, bool IsResult) {
  LLVMContext &Context = MF->getFunction().getContext();
  auto RegisterOperand = [&](Register Reg, unsigned Subregister) {
    auto Has = [&](bridge::Mark Mark) { return (Record.Second & Mark) != 0; };
    const bool IsDef = IsResult || Has(bridge::Def) || Has(bridge::ImplicitDef);
    const bool IsImplicit = Has(bridge::Implicit) || Has(bridge::ImplicitDef);
    return MachineOperand::CreateReg(
        Reg, IsDef, IsImplicit, Has(bridge::Killed), Has(bridge::Dead),
        Has(bridge::Undef), Has(bridge::EarlyClobber), Subregister,
        /*isDebug=*/false, Has(bridge::Internal));
  };
  switch (Record.Kind) {
  case OperandKind::Virtual: {
    const uint32_t Place = Record.Second >> bridge::SubregisterShift;
    return RegisterOperand(virtualRegister(Record.Number),
                           Place ? number(Numbered::Subregister,
                                          Edit->Subregisters[Place - 1],
                                          "subregister")
                                 : 0);
  }
  case OperandKind::Physical:
    return RegisterOperand(physical(Record.Number), 0);
  case OperandKind::Imm:
    return MachineOperand::CreateImm(Record.Value);
  case OperandKind::Int:
    return MachineOperand::CreateCImm(ConstantInt::get(
        Context, APInt(Record.Number, Record.Value, /*isSigned=*/true)));
  case OperandKind::WideInt: {
    const ArrayRef Words(&Edit->Words[Record.Second],
                         APInt::getNumWords(Record.Number));
    return MachineOperand::CreateCImm(
        ConstantInt::get(Context, APInt(Record.Number, Words)));
  }
  case OperandKind::Float:
    return floatOperand(Context, Record.Small,
                        static_cast<uint64_t>(Record.Value));
  case OperandKind::WideFloat:
    return floatOperand(Context, Type::X86_FP80TyID + Record.Small,
                        {&Edit->Words[Record.Number], 2});
  case OperandKind::Predicate:
    return MachineOperand::CreatePredicate(predicateOf(Record));
  case OperandKind::Block:
    return MachineOperand::CreateMBB(Known.Blocks[Record.Number]);
  case OperandKind::Intrinsic:
    return MachineOperand::CreateIntrinsicID(
        number(Numbered::Intrinsic, Record.Number, "intrinsic"));
  case OperandKind::Mask: {
    // For gmir, any negative lane is undefined.
    SmallVector<int, 16> Lanes;
    for (const int Lane : ArrayRef(&Edit->Lanes[Record.Number], Record.Second))
      Lanes.push_back(std::max(Lane, -1));
    return MachineOperand::CreateShuffleMask(MF->allocateShuffleMask(Lanes));
  }
  case OperandKind::Given:
    return *Known.Given[Record.Number];
  case OperandKind::Symbol:
    return symbol(Edit->Symbols[Record.Number]);
  case OperandKind::RegisterMask:
    return registerMask(Record.Number);
  case OperandKind::SubregisterIndex:
    return MachineOperand::CreateImm(
        number(Numbered::Subregister, Record.Number, "subregister"));
  case OperandKind::Metadata:
    return MachineOperand::CreateMetadata(
        static_cast<const MDNode *>(Known.Pointers[Record.Number]));
  case OperandKind::Expression: {
    const uint64_t Part[] = {dwarf::DW_OP_LLVM_fragment, Record.Number,
                             Record.Second};
    return MachineOperand::CreateMetadata(DIExpression::get(
        Context, ArrayRef(Part, Record.Second ? std::size(Part) : 0)));
  }
  }
  llvm_unreachable("every kind of operand has a case");
}

MachineOperand Writer::symbol(const bridge::Symbol &Record) {
  using bridge::SymbolKind;
  const int Id = static_cast<int>(Record.Id);
  auto Bare = [&]() -> MachineOperand {
    if (const auto *Given = Known.Named.lookup({Record.Kind, Record.Id}))
      return *Given;
    const StringRef Name = bridge::gmir_spell(Record.PlainName).ref();
    switch (Record.Kind) {
    case SymbolKind::Global:
      if (auto *Global = MF->getFunction().getParent()->getNamedValue(Name))
        return MachineOperand::CreateGA(Global, 0);
      return unknown("global", Record.PlainName);
    case SymbolKind::External:
      // The name must outlive the function, from which LLVM's outliner may move
      // the instruction to one that is printed later.
      // The copy ends in a null character.
      return MachineOperand::CreateES(
          // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
          MF->getContext().allocateString(Name).data());
    case SymbolKind::BlockAddress:
    case SymbolKind::Label:
      return unknown("label", Record.Id);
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
  Operand.setTargetFlags(
      Record.Flags ? number(Numbered::TargetFlags, Record.Flags, "target flag")
                   : 0);
  return Operand;
}

MachineOperand Writer::registerMask(uint32_t Name) {
  StringRef List = bridge::gmir_spell(Name).ref();
  if (!List.consume_front("CustomRegMask(") || !List.consume_back(")"))
    return MachineOperand::CreateRegMask(TRI->getRegMasks()[number(
        Numbered::RegisterMask, Name, "register mask")]);
  uint32_t *Mask = MF->allocateRegMask();
  for (const StringRef Item : split(List, ',')) {
    if (Item.empty())
      continue;
    const unsigned Reg = physical(bridge::gmir_name(Item.ltrim(" $"))).id();
    Mask[Reg / 32] |= 1U << (Reg % 32);
  }
  return MachineOperand::CreateRegMask(Mask);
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
    Base.V = decltype(Base.V)::getFromOpaqueValue(
        const_cast<void *>(Known.Pointers[Id]));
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

  unsigned Flags = Record.Flags;
  if (Record.TargetFlags)
    Flags |= number(Numbered::MemoryFlags, Record.TargetFlags, "target flag");
  SyncScope::ID Scope = SyncScope::System;
  if (Record.Scope)
    Scope = MF->getFunction().getContext().getOrInsertSyncScopeID(
        bridge::gmir_spell(Record.Scope).ref());
  return MF->getMachineMemOperand(
      base(Record), static_cast<MachineMemOperand::Flags>(Flags),
      types::unpack(Record.Ty), Align(Record.BaseAlign),
      Known.Aliasing[Record.Aliasing],
      static_cast<const MDNode *>(Known.Pointers[Record.RangeNode]), Scope,
      static_cast<AtomicOrdering>(Record.Ordering),
      static_cast<AtomicOrdering>(Record.FailureOrdering));
}

unsigned Writer::number(Numbered Kind, uint32_t Name, StringRef What) {
  const unsigned Number = Known.Dictionary.number(Kind, Name);
  if (Number != bridge::None)
    return Number;
  unknown(What, Name);
  return 0;
}

MachineOperand Writer::unknown(StringRef What, uint32_t Name) {
  if (Error.empty())
    Error =
        ("LLVM has no " + What + " `" + bridge::gmir_spell(Name).ref() + "`")
            .str();
  return MachineOperand::CreateImm(0);
}
