#include "Variables.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/CodeGen/AssignmentTrackingAnalysis.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace gmir;

namespace {

/// Every pass sees each carrier, so these bound the work for one assignment.
constexpr unsigned MaxWays = 4, MaxOperands = 6;

DebugVariableAggregate wholeOf(const DILocalVariable *Variable,
                               const DebugLoc &Location) {
  return DebugVariable(Variable, std::nullopt, Location.getInlinedAt());
}

/// Puts the operands of its instruction in the place of each operand that is
/// made by arithmetic. Tells whether there was any.
bool expand(DIExpression *&Expression, SmallVectorImpl<Value *> &Operands) {
  bool HasExpanded = false;
  for (unsigned Place = 0, Count = Operands.size(); Place < Count; ++Place) {
    auto *Maker = dyn_cast<Instruction>(Operands[Place]);
    SmallVector<uint64_t, 16> Steps;
    SmallVector<Value *> Others;
    Value *First =
        Maker ? salvageDebugInfoImpl(
                    *Maker, Expression->getNumLocationOperands(), Steps, Others)
              : nullptr;
    if (!First)
      continue;
    // What ends in a load stays a place in memory, which a debugger can write.
    const bool IsPlace = Others.empty() && Operands.size() == 1 &&
                         Expression->startsWithDeref() &&
                         !Expression->isImplicit();
    Expression =
        DIExpression::appendOpsToArg(Expression, Steps, Place, !IsPlace);
    Operands[Place] = First;
    Operands.append(Others.begin(), Others.end());
    HasExpanded = true;
  }
  return HasExpanded;
}

/// The register or the slot from which the translator has read `Value`, if that
/// is all or the low bits of it.
std::optional<MachineOperand> arrivalOf(const MachineFunction &MF,
                                        Register Value) {
  const MachineRegisterInfo &MRI = MF.getRegInfo();
  while (Value.isVirtual()) {
    const MachineInstr *Maker = MRI.getVRegDef(Value);
    if (!Maker)
      return std::nullopt;
    switch (Maker->getOpcode()) {
    case TargetOpcode::G_TRUNC:
      if (MRI.getType(Value).isVector())
        return std::nullopt;
      [[fallthrough]];
    case TargetOpcode::COPY:
    case TargetOpcode::G_ASSERT_SEXT:
    case TargetOpcode::G_ASSERT_ZEXT:
    case TargetOpcode::G_ASSERT_ALIGN:
      Value = Maker->getOperand(1).getReg();
      continue;
    case TargetOpcode::G_LOAD: {
      const MachineInstr *Slot = MRI.getVRegDef(Maker->getOperand(1).getReg());
      if (Slot && Slot->getOpcode() == TargetOpcode::G_FRAME_INDEX &&
          MF.getDataLayout().isLittleEndian())
        return MachineOperand::CreateFI(Slot->getOperand(1).getIndex());
      return std::nullopt;
    }
    default:
      return std::nullopt;
    }
  }
  if (!Value || !MF.front().isLiveIn(Value))
    return std::nullopt;
  return MachineOperand::CreateReg(Value, /*isDef=*/false);
}

const MCInstrDesc &describe(const MachineFunction &MF, unsigned Opcode) {
  return MF.getSubtarget().getInstrInfo()->get(Opcode);
}

/// Where the target can, a variable names the instruction that makes its value.
/// It is then found wherever copies and spills take that value.
void referToInstructions(MachineFunction &MF) {
  auto IsVirtual = [](const MachineOperand &It) {
    return It.isReg() && It.getReg().isVirtual();
  };
  auto CanRefer = [&](const MachineOperand &It) {
    return It.isReg() ? IsVirtual(It) && !It.getSubReg() : !It.isFI();
  };
  SmallVector<MachineInstr *> Fences;
  for (MachineBasicBlock &Block : MF) {
    for (MachineInstr &Inst : make_early_inc_range(Block)) {
      if (Inst.getOpcode() == TargetOpcode::ARITH_FENCE)
        Fences.push_back(&Inst);
      if (!Inst.isDebugValue() || none_of(Inst.debug_operands(), IsVirtual))
        continue;
      // Neither form below can be indirect.
      const DIExpression *Expression = Inst.getDebugExpression();
      if (Inst.isIndirectDebugValue())
        Expression = DIExpression::append(Expression, dwarf::DW_OP_deref);
      const unsigned Opcode = all_of(Inst.debug_operands(), CanRefer)
                                  ? TargetOpcode::DBG_INSTR_REF
                                  : TargetOpcode::DBG_VALUE_LIST;
      BuildMI(Block, Inst, Inst.getDebugLoc(), describe(MF, Opcode),
              /*IsIndirect=*/false, to_vector(Inst.debug_operands()),
              Inst.getDebugVariable(),
              DIExpression::convertToVariadicExpression(Expression));
      Inst.eraseFromParent();
    }
  }
  MF.setUseDebugInstrRef(true);
  // A fence becomes no code, and so may not be named. LLVM looks past a copy.
  for (MachineInstr *Fence : Fences)
    Fence->setDesc(describe(MF, TargetOpcode::COPY));
  MF.finalizeDebugInstrRefs();
  for (MachineInstr *Fence : Fences)
    Fence->setDesc(describe(MF, TargetOpcode::ARITH_FENCE));
}

} // namespace

Variables::Variables(Function &IR) {
  for (Instruction &Inst : instructions(IR))
    for (DbgVariableRecord &Record : filterDbgVars(Inst.getDbgRecordRange()))
      if (Record.isDbgDeclare())
        Declared.insert(wholeOf(Record.getVariable(), Record.getDebugLoc()));

  if (!isAssignmentTrackingEnabled(*IR.getParent())) {
    for (Instruction &Inst : instructions(IR)) {
      // Adding to the list would disturb a walk over it.
      for (DbgVariableRecord &Record :
           to_vector(filterDbgVars(Inst.getDbgRecordRange())))
        add(Inst, Record.getVariable(), Record.getExpression(),
            Record.getDebugLoc(), RawLocationWrapper(Record.getRawLocation()));
      IsInPrologue &= isa<AllocaInst>(Inst);
    }
    return;
  }

  // This finds where a variable is in memory, and where it is only a value.
  FunctionAnalysisManager NoOthers;
  const FunctionVarLocs Found =
      DebugAssignmentTrackingAnalysis().run(IR, NoOthers);
  for (const VarLocInfo &Home :
       make_range(Found.single_locs_begin(), Found.single_locs_end())) {
    DILocalVariable *Variable = Found.getDILocalVariable(&Home);
    if (!Declared.contains(wholeOf(Variable, Home.DL)))
      insert(IR.front().back(), DbgVariableRecord::createDVRDeclare(
                                    Home.Values.getVariableLocationOp(0),
                                    Variable, Home.Expr, Home.DL));
  }
  for (Instruction &Inst : instructions(IR)) {
    for (const VarLocInfo &Each :
         make_range(Found.locs_begin(&Inst), Found.locs_end(&Inst)))
      add(Inst, Found.getDILocalVariable(&Each), Each.Expr, Each.DL,
          Each.Values);
    IsInPrologue &= isa<AllocaInst>(Inst);
  }
}

void Variables::add(Instruction &Before, DILocalVariable *Variable,
                    DIExpression *Expression, const DebugLoc &Location,
                    RawLocationWrapper Values) {
  if (Declared.contains(wholeOf(Variable, Location)))
    return;
  Assignment &New = Assignments.emplace_back();
  New.Variable = Variable;
  New.Location = Location;

  SmallVector<Value *, MaxOperands> Operands(Values.location_ops());
  // The translator would give each member of an aggregate as the whole.
  auto IsAggregate = [](Value *It) { return It->getType()->isAggregateType(); };
  if (Values.isKillLocation(Expression) || Operands.empty() ||
      any_of(Operands, IsAggregate))
    return addWay(Before,
                  const_cast<DIExpression *>(
                      DIExpression::convertToUndefExpression(Expression)),
                  PoisonValue::get(Type::getInt1Ty(Before.getContext())));

  New.IsAtEntry = IsInPrologue && Variable->isParameter() &&
                  !Location.getInlinedAt() &&
                  Assigned.insert({Variable, Expression, nullptr}).second &&
                  !Values.hasArgList() && isa<Argument>(Operands[0]) &&
                  !Expression->isEntryValue();
  do
    addWay(Before, Expression, Operands);
  while (New.Ways.size() < MaxWays && !Expression->isEntryValue() &&
         expand(Expression, Operands) && Operands.size() <= MaxOperands);
}

void Variables::addWay(Instruction &Before, DIExpression *Expression,
                       ArrayRef<Value *> Operands) {
  Assignment &Whole = Assignments.back();
  // A lone carrier says all. Those of a list say nothing but their operands.
  const auto Lone = DIExpression::convertToNonVariadicExpression(Expression);
  const bool IsLone = Operands.size() == 1 && Lone;
  DIExpression *Carried =
      IsLone ? const_cast<DIExpression *>(*Lone)
             : DIExpression::get(Before.getContext(), dwarf::DW_OP_stack_value);
  const DILocation &At = *Whole.Location;
  for (const auto [Place, Operand] : enumerate(Operands)) {
    const DILocation *Own = DILocation::getDistinct(
        Before.getContext(), At.getLine(), At.getColumn(), At.getScope(),
        At.getInlinedAt());
    Roles[Own] = {static_cast<unsigned>(Assignments.size() - 1),
                  static_cast<unsigned>(Whole.Ways.size()),
                  static_cast<unsigned>(Place)};
    insert(Before, DbgVariableRecord::createDbgVariableRecord(
                       Operand, Whole.Variable, Carried, Own));
  }
  Whole.Ways.push_back(
      {Expression, IsLone ? 0 : static_cast<unsigned>(Operands.size())});
}

void Variables::insert(Instruction &Before, DbgRecord *Record) {
  Before.getParent()->insertDbgRecordBefore(Record, Before.getIterator());
  Added.push_back(Record);
}

void Variables::afterTranslator(MachineFunction &MF) {
  for (DbgRecord *Record : std::exchange(Added, {}))
    Record->eraseFromParent();
  if (MF.getProperties().hasFailedISel())
    return;
  SourceLines.afterTranslator(MF);
  for (MachineBasicBlock &Block : MF) {
    for (MachineInstr &Inst : make_early_inc_range(Block)) {
      if (!Inst.isNonListDebugValue())
        continue;
      const auto Entry = Roles.find(Inst.getDebugLoc());
      if (Entry == Roles.end()) {
        if (!Declared.contains(
                wholeOf(Inst.getDebugVariable(), Inst.getDebugLoc())))
          Inst.eraseFromParent();
        continue;
      }
      MachineOperand &Operand = Inst.getDebugOperand(0);
      if (!Operand.isReg() || !Operand.getReg().isVirtual())
        continue;
      Assignment &Whole = Assignments[Entry->second.Assignment];
      if (Whole.IsAtEntry)
        Whole.Arrival = arrivalOf(MF, Operand.getReg());
      // The address of a stack object needs no register.
      const MachineInstr *Maker = MF.getRegInfo().getVRegDef(Operand.getReg());
      if (Maker && Maker->getOpcode() == TargetOpcode::G_FRAME_INDEX)
        Operand.ChangeToFrameIndex(Maker->getOperand(1).getIndex());
    }
  }
}

SmallVector<MachineInstr *> Variables::carriersIn(MachineFunction &MF) {
  SmallVector<MachineInstr *> Found;
  for (MachineBasicBlock &Block : MF)
    for (MachineInstr &Inst : Block)
      if (Inst.isNonListDebugValue() && Roles.contains(Inst.getDebugLoc()))
        Found.push_back(&Inst);
  return Found;
}

/// A combine may look at a register's first user, and not see that it is a
/// debug value. An operand that is set anew goes to the end of the list.
void Variables::beforePass(MachineFunction &MF) {
  for (MachineInstr *Inst : carriersIn(MF)) {
    MachineOperand &Operand = Inst->getDebugOperand(0);
    if (Operand.isReg()) {
      const Register Reg = Operand.getReg();
      Operand.setReg(Register());
      Operand.setReg(Reg);
    }
  }
}

/// A selector narrows the class of each register that a debug value names. So
/// the carriers step aside, where they still follow a register that is
/// replaced. Each leaves its number behind.
void Variables::beforeSelector(MachineFunction &MF) {
  Aside = MF.CreateMachineBasicBlock();
  for (const auto [Number, Inst] : enumerate(carriersIn(MF))) {
    Aside->push_back(MF.CloneMachineInstr(Inst));
    Inst->getDebugOperand(0).ChangeToImmediate(static_cast<int64_t>(Number));
  }
}

void Variables::bringBack(MachineFunction &MF) {
  const SmallVector<MachineInstr *> ByNumber(make_pointer_range(*Aside));
  for (MachineInstr *Left : carriersIn(MF)) {
    MachineInstr *Whole = ByNumber[Left->getDebugOperand(0).getImm()];
    Left->getParent()->insert(Left, MF.CloneMachineInstr(Whole));
    Left->eraseFromParent();
  }
  Aside->clear();
  MF.deleteMachineBasicBlock(std::exchange(Aside, nullptr));
}

void Variables::afterSelector(MachineFunction &MF) {
  if (Aside)
    bringBack(MF);
  if (MF.getProperties().hasFailedISel())
    return;
  SourceLines.afterSelector(MF);
  const MachineRegisterInfo &MRI = MF.getRegInfo();
  std::vector<SmallVector<Carrier, 2>> ByAssignment(Assignments.size());
  DenseSet<const MachineInstr *> Passed;
  for (MachineBasicBlock &Block : MF) {
    for (MachineInstr &Inst : Block) {
      if (!Inst.isNonListDebugValue()) {
        Passed.insert(&Inst);
        continue;
      }
      const auto Entry = Roles.find(Inst.getDebugLoc());
      if (Entry == Roles.end())
        continue;
      const MachineOperand &Operand = Inst.getDebugOperand(0);
      bool HasValue = !Inst.isUndefDebugValue();
      if (Operand.isReg() && Operand.getReg().isVirtual()) {
        // A definition may have gone, or have moved below.
        const MachineInstr *Maker = MRI.getUniqueVRegDef(Operand.getReg());
        HasValue =
            Maker && (Maker->getParent() != &Block || Passed.contains(Maker));
      }
      ByAssignment[Entry->second.Assignment].push_back(
          {&Inst, Entry->second, HasValue});
    }
  }
  // Each is put at the start, so the last goes first.
  for (const auto &[Whole, Carriers] :
       reverse(zip_equal(Assignments, ByAssignment))) {
    if (!Whole.Arrival) {
      settle(Whole, Carriers);
      continue;
    }
    for (const Carrier &Each : Carriers)
      Each.Inst->eraseFromParent();
    placeAtEntry(Whole, *Whole.Arrival, MF);
  }
  if (MF.shouldUseDebugInstrRef())
    referToInstructions(MF);
}

/// Leaves the best way that is whole, or else an end to the variable's last
/// value.
void Variables::settle(const Assignment &Whole, ArrayRef<Carrier> Carriers) {
  if (Carriers.empty())
    return;
  SmallVector<MachineInstr *, MaxOperands> Kept;
  for (const auto [Number, Tried] : enumerate(Whole.Ways)) {
    SmallVector<const Carrier *, MaxOperands> Own;
    for (const Carrier &Each : Carriers)
      if (Each.Is.Way == Number)
        Own.push_back(&Each);
    const size_t Values =
        count_if(Own, [](const Carrier *It) { return It->HasValue; });
    if (!Tried.OperandCount && Values) {
      // gmir gives a value that it has split one carrier for each piece.
      for (const Carrier *Each : Own) {
        if (!Each->HasValue)
          Each->Inst->setDebugValueUndef();
        Kept.push_back(Each->Inst);
      }
      break;
    }
    if (!Tried.OperandCount || Values != Tried.OperandCount ||
        Own.size() != Values)
      continue;

    DIExpression *Expression = Tried.Expression;
    SmallVector<MachineOperand, MaxOperands> Operands(
        Values, MachineOperand::CreateImm(0));
    for (const Carrier *Each : Own) {
      Operands[Each->Is.Operand] = Each->Inst->getDebugOperand(0);
      // In the place of a truncation that it drops, LLVM adds steps.
      const ArrayRef<uint64_t> Steps =
          Each->Inst->getDebugExpression()->getElements().drop_back();
      Expression =
          DIExpression::appendOpsToArg(Expression, Steps, Each->Is.Operand);
    }
    MachineInstr &Last = *Own.back()->Inst;
    Kept.push_back(
        BuildMI(*Last.getParent(), Last, Whole.Location,
                describe(*Last.getMF(), TargetOpcode::DBG_VALUE_LIST),
                /*IsIndirect=*/false, Operands, Whole.Variable, Expression));
    break;
  }

  if (Kept.empty()) {
    MachineInstr &First = *Carriers.front().Inst;
    BuildMI(*First.getParent(), First, Whole.Location,
            describe(*First.getMF(), TargetOpcode::DBG_VALUE),
            /*IsIndirect=*/false, Register(), Whole.Variable,
            DIExpression::convertToUndefExpression(Whole.Ways[0].Expression));
  }
  for (const Carrier &Each : Carriers) {
    if (is_contained(Kept, Each.Inst))
      Each.Inst->setDebugLoc(Whole.Location);
    else
      Each.Inst->eraseFromParent();
  }
}

/// A parameter is known from the first instruction on, also if nothing uses it.
/// Later passes give it an entry value only if it is named by its register
/// here.
void Variables::placeAtEntry(const Assignment &Whole,
                             const MachineOperand &Arrival,
                             MachineFunction &MF) {
  MachineBasicBlock &Entry = MF.front();
  auto PlaceBefore = [&](MachineBasicBlock::iterator Inst,
                         const MachineOperand &Home) {
    BuildMI(Entry, Inst, Whole.Location, describe(MF, TargetOpcode::DBG_VALUE),
            /*IsIndirect=*/Home.isFI(), Home, Whole.Variable,
            Whole.Ways[0].Expression);
  };
  PlaceBefore(Entry.begin(), Arrival);
  // Unless later passes follow values, the variable must go with the copy.
  if (Arrival.isFI() || MF.shouldUseDebugInstrRef())
    return;
  const TargetRegisterInfo *TRI = MF.getSubtarget().getRegisterInfo();
  for (MachineInstr &Inst : Entry) {
    if (Inst.modifiesRegister(Arrival.getReg(), TRI))
      return;
    if (Inst.isFullCopy() && Inst.getOperand(1).getReg() == Arrival.getReg() &&
        Inst.getOperand(0).getReg().isVirtual())
      return PlaceBefore(std::next(Inst.getIterator()),
                         MachineOperand::CreateReg(Inst.getOperand(0).getReg(),
                                                   /*isDef=*/false));
  }
}

void InstructionNumbers::note(const MachineFunction &MF) {
  Numbers.clear();
  if (!MF.useDebugInstrRef() || !MF.getFunction().getSubprogram())
    return;
  for (const MachineBasicBlock &Block : MF)
    for (const MachineInstr &Inst : Block)
      if (Inst.peekDebugInstrNum() && Inst.getNumExplicitDefs() > 0)
        Numbers.emplace_back(Inst.peekDebugInstrNum(),
                             Inst.getOperand(0).getReg());
}

void InstructionNumbers::handOn(MachineFunction &MF) {
  for (const auto &[Number, Result] : std::exchange(Numbers, {})) {
    MachineInstr *Maker =
        Result.isVirtual() ? MF.getRegInfo().getUniqueVRegDef(Result) : nullptr;
    if (Maker && Maker->mayLoad() && !Maker->peekDebugInstrNum() &&
        Maker->getOperand(0).getReg() == Result)
      MF.makeDebugValueSubstitution({Number, 0},
                                    {Maker->getDebugInstrNum(), 0});
  }
}
