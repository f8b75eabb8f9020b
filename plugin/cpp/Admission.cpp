// From a function of the IR to the names of what it needs. `docs/rules.md`
// lists them; the rules alone say which are taken.

#include "Admission.h"
#include "Bfloat.h"

#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;
using namespace gmir;
using bridge::Need;

namespace {

template <typename T> uintptr_t keyOf(T *Subject) {
  return reinterpret_cast<uintptr_t>(Subject);
}

StringRef stated(const MachineFunction &MF, StringRef Key, StringRef Default) {
  const Attribute Found = MF.getFunction().getFnAttribute(Key);
  return Found.isValid() ? Found.getValueAsString() : Default;
}

std::string spell(Attribute Each) {
  if (Each.isStringAttribute()) {
    const StringRef Value = Each.getValueAsString();
    return (Each.getKindAsString() + (Value.empty() ? "" : "=") + Value).str();
  }
  return Attribute::getNameFromAttrKind(Each.getKindAsEnum()).str();
}

std::string spell(const Module::ModuleFlagEntry &Flag) {
  const StringRef Name = Flag.Key->getString();
  if (const auto *Number = mdconst::dyn_extract_or_null<ConstantInt>(Flag.Val))
    return (Name + "=" + Twine(Number->getLimitedValue())).str();
  if (const auto *Text = dyn_cast_or_null<MDString>(Flag.Val))
    return (Name + "=" + Text->getString()).str();
  return Name.str();
}

/// The name of what sets a load or store apart from a plain one, or null.
template <typename Access>
const char *specialAccess(const Access &Inst, const char *Volatile,
                          const char *Atomic) {
  if (Inst.isVolatile())
    return Volatile;
  return Inst.isAtomic() ? Atomic : nullptr;
}

/// A quick test for most instructions of which `judgeInstruction` and
/// `judgeVectors` would ask nothing.
bool isEveryday(const Instruction &Inst) {
  switch (Inst.getOpcode()) {
  case Instruction::Load:
    return cast<LoadInst>(Inst).isSimple() && !Inst.getType()->isVectorTy();
  case Instruction::Store:
    return cast<StoreInst>(Inst).isSimple() &&
           !Inst.getOperand(0)->getType()->isVectorTy();
  case Instruction::Br:
    return true;
  // Its result is a vector if an operand is.
  case Instruction::GetElementPtr:
  case Instruction::ICmp:
  case Instruction::ZExt:
  case Instruction::SExt:
  case Instruction::Trunc:
  case Instruction::Add:
  case Instruction::PHI:
    return !Inst.getType()->isVectorTy();
  default:
    return false;
  }
}

/// Whether it shifts, rotates or divides integers, and not by one constant in
/// all lanes.
bool isUneven(const Instruction &Inst) {
  const auto *Call = dyn_cast<CallBase>(&Inst);
  const Intrinsic::ID Id = Call ? Call->getIntrinsicID() : 0;
  const bool IsFunnel = Id == Intrinsic::fshl || Id == Intrinsic::fshr;
  if (!IsFunnel && !Inst.isShift() && !Inst.isIntDivRem())
    return false;
  const auto *Amounts = dyn_cast<Constant>(Inst.getOperand(IsFunnel ? 2 : 1));
  return !Amounts || !Amounts->getSplatValue(/*AllowPoison=*/true);
}

/// What SelectionDAG would hold a vector in.
std::string registersOf(const MachineFunction &MF, Type *Vector) {
  const TargetLowering &Lowering = *MF.getSubtarget().getTargetLowering();
  LLVMContext &Context = Vector->getContext();
  EVT Held = Lowering.getValueType(MF.getDataLayout(), Vector);
  while (Held.isVector() && !Lowering.isTypeLegal(Held))
    Held = Lowering.getTypeToTransformTo(Context, Held);
  if (!Held.isVector())
    return "scalars";
  if (Held.getScalarSizeInBits() == 1)
    return "masks";
  return std::to_string(Held.getFixedSizeInBits()) + " bits";
}

} // namespace

StringRef gmir::cpuOf(const MachineFunction &MF) {
  const StringRef Name =
      stated(MF, "target-cpu", MF.getTarget().getTargetCPU());
  return MF.getSubtarget().isCPUStringValid(Name) ? Name : "";
}

// LLVM spells a convention only where it prints a function or a call.
std::string gmir::conventionName(LLVMContext &Context,
                                 CallingConv::ID Convention) {
  if (Convention == CallingConv::C)
    return "ccc";
  const std::unique_ptr<Function> Sample(
      Function::Create(FunctionType::get(Type::getVoidTy(Context), false),
                       GlobalValue::ExternalLinkage, 0, "f"));
  Sample->setCallingConv(Convention);
  std::string Text;
  raw_string_ostream(Text) << *Sample;
  return StringRef(Text).split("declare ").second.split(' ').first.str();
}

StringRef gmir::codeModelName(CodeModel::Model Model) {
  static constexpr StringLiteral Names[] = {"tiny", "small", "kernel", "medium",
                                            "large"};
  return Names[Model];
}

const VariadicUses &Admission::variadicUses(const MachineFunction &Function) {
  // A pipeline that starts after the translator has not judged it.
  if (Judged != &Function.getFunction())
    judge(Function);
  return Variadic;
}

Verdict Admission::judge(const MachineFunction &Function) {
  Judged = &Function.getFunction();
  Variadic = {};
  turnTo(Function);
  UsesStack.reset();

  Verdict All = remembered(Topic::Setting, 0, [&] { return judgeSetting(); });
  if (!All.Refusal.empty())
    return All;
  All += judgeDefinition(MF->getFunction());
  for (const Instruction &Inst : instructions(MF->getFunction())) {
    if (isEveryday(Inst))
      continue;
    if (!All.Refusal.empty())
      break;
    Verdict One = judgeInstruction(Inst);
    One += judgeVectors(Inst);
    One.Culprit = &Inst;
    All += One;
  }
  return All;
}

bool Admission::takes(const MachineFunction &Function, const char *Operation) {
  turnTo(Function);
  return judgeOperation(Operation).Refusal.empty();
}

bool Admission::takesAsTwin(const MachineFunction &Function, Intrinsic::ID Id) {
  turnTo(Function);
  const Verdict Found = remembered(Topic::Twin, Id, [&] {
    return ask(Need::Operation, "as_twin=" + Intrinsic::getBaseName(Id));
  });
  return Found.Refusal.empty();
}

Verdict Admission::judgeBfloat(const MachineFunction &Function) {
  turnTo(Function);
  for (const Instruction &Inst : instructions(MF->getFunction())) {
    if (!bfloat::isIn(Inst) || bfloat::isArithmetic(Inst))
      continue;
    Verdict One;
    const auto *Update = dyn_cast<AtomicRMWInst>(&Inst);
    const auto *Call = dyn_cast<CallBase>(&Inst);
    if (Update)
      One = ask(Need::Operation,
                "on_bfloat=atomicrmw " +
                    AtomicRMWInst::getOperationName(Update->getOperation()));
    else if (const Intrinsic::ID Id = Call ? Call->getIntrinsicID() : 0)
      One = remembered(Topic::BfloatIntrinsic, Id, [&] {
        return ask(Need::Operation, "on_bfloat=" + Intrinsic::getBaseName(Id));
      });
    One.Culprit = &Inst;
    if (!One.Refusal.empty())
      return One;
  }
  return {};
}

void Admission::turnTo(const MachineFunction &Function) {
  MF = &Function;
  const auto [Entry, IsNew] = BySubtarget.try_emplace(&MF->getSubtarget());
  Known = &Entry->second;
  if (IsNew) {
    Known->Cpu = cpuOf(*MF);
    Known->Features = stated(*MF, "target-features",
                             MF->getTarget().getTargetFeatureString());
  }
}

Verdict Admission::lookUp(const Question &Asked,
                          function_ref<Verdict()> Judge) {
  const auto Entry = Known->All.find(Asked);
  // Judging may add entries, so this one is made afterwards.
  const bool IsNew = Entry == Known->All.end();
  const Verdict Found = IsNew ? Judge() : Entry->second;
  if (IsNew)
    Known->All[Asked] = Found;
  if (Found.isEmpty())
    Known->taken(Asked) = Asked;
  return Found;
}

Verdict Admission::ask(Need Need, const Twine &Name) {
  SmallString<64> Storage;
  const bridge::Question Question{Known->Cpu, Known->Features,
                                  Name.toStringRef(Storage), Need};
  const bridge::Answer Answer = bridge::gmir_admit(&Session, &Question);

  Verdict Found;
  if (Answer.Refusal.Size)
    Found.Refusal = StringSaver(Arena).save(Answer.Refusal.ref());
  SmallVector<StringRef> Without;
  SplitString(Answer.Without.ref(), Without, ",");
  for (const StringRef Name : Without) {
    if (!isGenericPass(Name) || !Pass::lookupPassInfo(Name))
      Found.Refusal =
          StringSaver(Arena).save("gmir: LLVM has no pass `" + Name + "`");
    else if (HasGenericPasses)
      Found.Without |= passSetOf(Name);
  }
  return Found;
}

/// All that the functions of one subtarget have in common.
Verdict Admission::judgeSetting() {
  Verdict All = judgeOperation("function");
  if (!All.Refusal.empty())
    return All;
  All += ask(Need::CodeModel, codeModelName(MF->getTarget().getCodeModel()));
  for (const SubtargetFeatureKV &Feature :
       MF->getSubtarget().getEnabledProcessorFeatures())
    All += ask(Need::Feature, Feature.Key);
  All += judgeOptions();
  SmallVector<Module::ModuleFlagEntry, 8> Flags;
  MF->getFunction().getParent()->getModuleFlagsMetadata(Flags);
  for (const Module::ModuleFlagEntry &Flag : Flags)
    All += ask(Need::ModuleFlag, spell(Flag));
  return All;
}

/// Each of LLVM's `TargetOptions` that is a number other than 0.
Verdict Admission::judgeOptions() {
  const TargetOptions &Options = MF->getTarget().Options;
  Verdict All;
  auto Ask = [&](StringRef Name, unsigned Value) {
    if (Value)
      All += ask(Need::Option, Name + "=" + Twine(Value));
  };
  Ask("RelocationModel", MF->getTarget().getRelocationModel());
#define OPTION(Name) Ask(#Name, static_cast<unsigned>(Options.Name));
#include "Options.def"
#undef OPTION
  return All;
}

Verdict Admission::judgeDefinition(const Function &IR) {
  Verdict All = judgeConvention(IR.getCallingConv());
  All += judgeAttributes(IR.getAttributes());
  All += judgeType(Topic::Result, Need::Result, IR.getReturnType());
  // Empty parameters at the end are never looked at.
  auto IsEmpty = [](const Argument &Each) {
    return Each.getType()->isEmptyTy();
  };
  const auto Backward = reverse(IR.args());
  const auto End = find_if_not(Backward, IsEmpty).base();
  for (const Argument &Each : make_range(IR.arg_begin(), End))
    All += judgeArgument(Each.getType());
  if (any_of(IR.args(), [](const Argument &Each) {
        return Each.getType()->isAggregateType() && !Each.hasInRegAttr();
      }))
    All += remembered(Topic::AggregateParameter, IR.getCallingConv(), [&] {
      return ask(Need::Operation,
                 "aggregate_parameter=" +
                     conventionName(IR.getContext(), IR.getCallingConv()));
    });
  if (IR.isVarArg())
    All += judgeOperation("variadic_definition");
  if (IR.hasGC())
    All += judgeOperation("gc");
  return All;
}

inline Verdict Admission::judgeInstruction(const Instruction &Inst) {
  if (const auto *Read = dyn_cast<VAArgInst>(&Inst)) {
    // A vector of one lane is a scalar in MIR, but is passed as floats are.
    const Type *Ty = Read->getType();
    const bool IsFloat = Ty->isFloatingPointTy() || Ty->isVectorTy();
    (IsFloat ? Variadic.Floats : Variadic.Integers).push_back(Read);
  }
  const char *Name = nullptr;
  if (const auto *Load = dyn_cast<LoadInst>(&Inst))
    Name = specialAccess(*Load, "volatile_load", "atomic_load");
  else if (const auto *Store = dyn_cast<StoreInst>(&Inst))
    Name = specialAccess(*Store, "volatile_store", "atomic_store");
  else if (const auto *Call = dyn_cast<CallBase>(&Inst))
    return judgeCall(*Call);
  else if (const auto *Slot = dyn_cast<AllocaInst>(&Inst))
    Name = Slot->isStaticAlloca() ? nullptr : "dynamic_alloca";
  else if (Inst.getOpcode() == Instruction::FDiv)
    Name = Inst.hasAllowReciprocal() ? "reciprocal_division" : nullptr;
  else if (Inst.isEHPad() || isa<IndirectBrInst, VAArgInst>(Inst))
    Name = Inst.getOpcodeName();
  return Name ? judgeOperation(Name) : Verdict();
}

/// Only a call may have a vector that shows neither in its result nor in its
/// first operand.
inline Verdict Admission::judgeVectors(const Instruction &Inst) {
  Verdict All;
  if (isa<FixedVectorType>(Inst.getType()))
    All += judgeVector(Inst, Inst.getType());
  const unsigned Telling = isa<CallBase>(Inst)
                               ? cast<CallBase>(Inst).arg_size()
                               : std::min(1U, Inst.getNumOperands());
  for (unsigned Index = 0; Index < Telling; ++Index)
    if (Type *Ty = Inst.getOperand(Index)->getType(); isa<FixedVectorType>(Ty))
      All += judgeVector(Inst, Ty);
  if (isa<FixedVectorType>(Inst.getType()) && isUneven(Inst))
    All += judgeVector(Inst, Inst.getType(), "uneven ");
  return All;
}

Verdict Admission::judgeVector(const Instruction &Inst, Type *Ty,
                               StringRef Prefix) {
  const auto *Call = dyn_cast<CallBase>(&Inst);
  const Intrinsic::ID Id = Call ? Call->getIntrinsicID() : 0;
  const unsigned Operation =
      Id ? Instruction::OtherOpsEnd + Id : Inst.getOpcode();
  auto Judge = [&] {
    std::string Name;
    raw_string_ostream(Name)
        << Prefix << (Id ? Intrinsic::getBaseName(Id) : Inst.getOpcodeName())
        << ' ' << *Ty << " in " << registersOf(*MF, Ty);
    return ask(Need::Vector, Name);
  };
  return remembered(Topic::Vector, keyOf(Ty), Judge,
                    2 * Operation + Prefix.empty());
}

Verdict Admission::judgeCall(const CallBase &Call) {
  Verdict All;
  All.ReturnsTwice = Call.hasFnAttr(Attribute::ReturnsTwice);
  if (!isa<CallInst>(Call))
    All += judgeOperation(Call.getOpcodeName());
  if (const auto *Plain = dyn_cast<CallInst>(&Call);
      Plain && Plain->isNoTailCall())
    All += judgeOperation("notail");
  if (Call.isMustTailCall())
    All += judgeOperation("musttail");

  // The bundles of `llvm.assume` only state facts.
  const Intrinsic::ID Id = Call.getIntrinsicID();
  if (Id != Intrinsic::assume)
    for (unsigned Index = 0; Index < Call.getNumOperandBundles(); ++Index)
      All += ask(Need::Bundle, Call.getOperandBundleAt(Index).getTagName());
  if (Id)
    return All += remembered(Topic::Intrinsic, Id, [&] {
             return ask(Need::Intrinsic, Intrinsic::getBaseName(Id));
           });
  if (const auto *Assembly = dyn_cast<InlineAsm>(Call.getCalledOperand()))
    return All += judgeAssembly(*Assembly);

  All += judgeConvention(Call.getCallingConv());
  All += judgeAttributes(Call.getAttributes());
  const auto *Callee = dyn_cast<Function>(Call.getCalledOperand());
  if (Callee)
    All += judgeAttributes(Callee->getAttributes());
  if (Callee && Callee->isIntrinsic())
    All += judgeOperation("unknown_intrinsic");
  All += judgeType(Topic::Result, Need::Result, Call.getType());
  const FunctionType &Signature = *Call.getFunctionType();
  for (const Use &Each : Call.args()) {
    All += judgeArgument(Each->getType());
    if (Each.getOperandNo() >= Signature.getNumParams())
      All += judgeType(Topic::VariadicArgument, Need::VariadicArgument,
                       Each->getType());
  }
  // Neither the machine code of such a call nor its callee shows that it is
  // variadic.
  const auto *Named =
      dyn_cast<GlobalValue>(Call.getCalledOperand()->stripPointerCasts());
  const bool IsDeclaredSo =
      isa_and_nonnull<Function>(Named) && cast<Function>(Named)->isVarArg();
  const bool HasOnlyFixedArguments =
      Signature.isVarArg() && Call.arg_size() == Signature.getNumParams();
  if (HasOnlyFixedArguments && Named && !IsDeclaredSo)
    All += judgeOperation("undeclared_variadic_call");
  if (HasOnlyFixedArguments && !Call.getCalledFunction())
    Variadic.IndirectCall = &Call;
  return All;
}

Verdict Admission::judgeAssembly(const InlineAsm &Assembly) {
  return remembered(Topic::Assembly, keyOf(&Assembly), [&] {
    Verdict All = judgeOperation("inline_assembly");
    if (Assembly.canThrow())
      All += judgeOperation("unwinding_assembly");
    for (const InlineAsm::ConstraintInfo &Each : Assembly.ParseConstraints()) {
      const bool IsClobber = Each.Type == InlineAsm::isClobber;
      for (const std::string &Code : Each.Codes) {
        // Both selectors pass over a blank or a stray sign beside a real code.
        if (Each.Codes.size() > 1 && !isAlnum(Code[0]) && Code.size() == 1)
          continue;
        if (!isDigit(Code[0]))
          All += ask(Need::Constraint, (IsClobber ? "~" : "") + Code);
        if (Each.hasMatchingInput())
          All += ask(Need::Constraint, "tied=" + Code);
      }
    }
    return All;
  });
}

Verdict Admission::judgeConvention(CallingConv::ID Convention) {
  return remembered(Topic::Convention, Convention, [&] {
    return ask(Need::Convention,
               conventionName(MF->getFunction().getContext(), Convention));
  });
}

Verdict Admission::judgeAttributes(AttributeList List) {
  return remembered(Topic::Attributes, keyOf(List.getRawPointer()), [&] {
    Verdict All;
    for (const unsigned Index : List.indexes()) {
      const Need Sort = Index == AttributeList::FunctionIndex
                            ? Need::Attribute
                            : Need::ArgumentAttribute;
      // Equal attributes are one object, and many lists share each.
      for (const Attribute Each : List.getAttributes(Index))
        All += remembered(Sort == Need::Attribute ? Topic::Attribute
                                                  : Topic::ArgumentAttribute,
                          keyOf(Each.getRawPointer()),
                          [&] { return ask(Sort, spell(Each)); });
    }
    return All;
  });
}

/// `Name` is a literal, so its address is a key.
Verdict Admission::judgeOperation(const char *Name) {
  return remembered(Topic::Operation, keyOf(Name),
                    [&] { return ask(Need::Operation, Name); });
}

Verdict Admission::judgeArgument(Type *Ty) {
  Verdict All = judgeType(Topic::Argument, Need::Argument, Ty);
  const Verdict OnStack =
      judgeType(Topic::StackArgument, Need::StackArgument, Ty);
  if (!OnStack.Refusal.empty() && usesStackForArguments())
    All += OnStack;
  return All;
}

/// An aggregate needs its sort and size, and its members' types.
Verdict Admission::judgeType(Topic About, Need Need, Type *Ty) {
  return remembered(About, keyOf(Ty), [&] {
    if (!Ty->isAggregateType()) {
      std::string Name;
      raw_string_ostream(Name) << *Ty;
      return ask(Need, Name);
    }
    const uint64_t Count = Ty->isArrayTy() ? Ty->getArrayNumElements()
                                           : Ty->getStructNumElements();
    Verdict All =
        ask(Need, (Ty->isArrayTy() ? "array=" : "struct=") + Twine(Count));
    for (Type *Member : Ty->subtypes())
      All += judgeType(Topic::Member, Need::Member, Member);
    return All;
  });
}

/// Which argument lies where is known only to the target's call lowering. What
/// it made shows whether any lies on the stack.
bool Admission::usesStackForArguments() {
  if (!UsesStack) {
    const TargetInstrInfo &TII = *MF->getSubtarget().getInstrInfo();
    auto TakesStack = [&](const MachineInstr &Inst) {
      return TII.isFrameSetup(Inst) && TII.getFrameSize(Inst) != 0;
    };
    auto HasOne = [&](const MachineBasicBlock &Block) {
      return any_of(Block, TakesStack);
    };
    UsesStack = MF->getFrameInfo().getNumFixedObjects() || any_of(*MF, HasOne);
  }
  return *UsesStack;
}
