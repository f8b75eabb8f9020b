// Answers questions about LLVM's own tables, for `gmir rules import` and `gmir
// rules check`. `src/llvm.rs` writes the questions and says what each field
// means. Each function stands for a subtarget, and gets one line of JSON.

#include "Faults.h"
#include "Names.h"

#include "llvm/CodeGen/GlobalISel/IRTranslator.h"
#include "llvm/CodeGen/GlobalISel/LegalizerInfo.h"
#include "llvm/CodeGen/LowLevelTypeUtils.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;
using namespace gmir;

namespace {

cl::opt<std::string> QuestionFile("gmir-describe", cl::ReallyHidden);

/// A function, with the names by which gmir knows its parts.
struct Subject {
  MachineFunction &MF;
  Names &Dictionary;
  const TargetSubtargetInfo &Subtarget = MF.getSubtarget();
  const TargetInstrInfo &TII = *Subtarget.getInstrInfo();
  const TargetRegisterInfo &TRI = *Subtarget.getRegisterInfo();
  const TargetLowering &TLI = *Subtarget.getTargetLowering();

  StringRef spell(Numbered Kind, unsigned Number) const {
    return bridge::gmir_spell(Dictionary.name(Kind, Number)).ref();
  }
  unsigned number(Numbered Kind, StringRef Name) const {
    return Dictionary.number(Kind, bridge::gmir_name(Name));
  }
};

/// The questions come from gmir alone, so their form is trusted.
const json::Array &listIn(const json::Value &Object, StringRef Key) {
  static const json::Array None;
  const json::Array *List = Object.getAsObject()->getArray(Key);
  return List ? *List : None;
}

int64_t numberIn(const json::Value &Object, StringRef Key) {
  return Object.getAsObject()->getInteger(Key).value_or(-1);
}

StringRef textIn(const json::Value &Object, StringRef Key) {
  return Object.getAsObject()->getString(Key).value_or("");
}

LLT typeIn(const json::Value &Type) {
  const int64_t Space = numberIn(Type, "space"), Bits = numberIn(Type, "bits");
  const LLT Lane = Space < 0 ? LLT::scalar(Bits) : LLT::pointer(Space, Bits);
  return LLT::scalarOrVector(ElementCount::getFixed(numberIn(Type, "lanes")),
                             Lane);
}

struct Query {
  unsigned Opcode;
  SmallVector<LLT, 3> Types;
  LegalityQuery::MemDesc Access;
};

Query queryIn(const json::Value &Question, const Subject &Of) {
  Query Made{Of.number(Numbered::Opcode, textIn(Question, "opcode")),
             {},
             {LLT::scalar(8), 8, AtomicOrdering::NotAtomic,
              AtomicOrdering::NotAtomic}};
  for (const json::Value &Type : listIn(Question, "types"))
    Made.Types.push_back(typeIn(Type));
  if (const json::Value *Access = Question.getAsObject()->get("access")) {
    Made.Access.MemoryTy = typeIn(*Access);
    Made.Access.AlignInBits = 8 * numberIn(Question, "align");
    if (numberIn(Question, "atomic") == 1)
      Made.Access.Ordering = AtomicOrdering::Monotonic;
  }
  return Made;
}

char actionFor(const Query &Asked, const Subject &Of) {
  const LegalizerInfo *Tables = Of.Subtarget.getLegalizerInfo();
  if (!Tables || !isPreISelGenericOpcode(Asked.Opcode))
    return '-';
  // LLVM crashes at an extension for which the target has no rules.
  const LegalityQuery Whole(Asked.Opcode, Asked.Types, Asked.Access);
  if (is_contained<unsigned>(
          {TargetOpcode::G_ANYEXT, TargetOpcode::G_SEXT, TargetOpcode::G_ZEXT},
          Asked.Opcode) &&
      Tables->getActionDefinitions(Asked.Opcode).apply(Whole).Action ==
          LegalizeActions::UseLegacyRules)
    return '-';
  // Some tables allow any alignment, where the machine does not.
  const LLT Accessed = Asked.Access.MemoryTy;
  if (Asked.Access.AlignInBits < Accessed.getSizeInBits() &&
      Asked.Types.back().isPointer() &&
      !Of.TLI.allowsMisalignedMemoryAccesses(
          getApproximateEVTForLLT(Accessed, Of.MF.getFunction().getContext()),
          Asked.Types.back().getAddressSpace(),
          Align(Asked.Access.AlignInBits / 8)))
    return '-';
  switch (Tables->getAction(Whole).Action) {
  case LegalizeActions::Legal:
    return 'L';
  case LegalizeActions::Custom:
    return 'C';
  case LegalizeActions::Lower:
    return 'o';
  case LegalizeActions::Libcall:
    return 'f';
  default:
    return '-';
  }
}

json::Array describeFeatures(const Subject &Of) {
  json::Array All;
  const auto Features = Of.Subtarget.getAllProcessorFeatures();
  for (const SubtargetFeatureKV &Feature : Features) {
    json::Array Implied;
    for (const SubtargetFeatureKV &Other : Features)
      if (Feature.Implies.getAsBitset().test(Other.Value))
        Implied.push_back(Other.Key);
    All.push_back(
        json::Object{{"name", Feature.Key}, {"implies", std::move(Implied)}});
  }
  return All;
}

json::Array describeLibrary(const Subject &Of) {
  using Table = RTLIB::RuntimeLibcallsInfo;
  json::Array All;
  for (const RTLIB::LibcallImpl Usual : RTLIB::libcall_impls())
    if (const auto Own =
            Of.TLI.getLibcallImpl(Table::getLibcallFromImpl(Usual)))
      All.push_back(
          json::Object{{"usual", Table::getLibcallImplName(Usual)},
                       {"name", Table::getLibcallImplName(Own)},
                       {"convention", Of.TLI.getLibcallImplCallingConv(Own)}});
  return All;
}

json::Object describeMachine(const Subject &Of) {
  const TargetMachine &Machine = Of.MF.getTarget();
  const Triple &Target = Machine.getTargetTriple();
  const StringRef Family = Triple::getArchTypeName(Target.getArch());
  json::Array Cpus, Barriers, Spellings;
  for (const auto &Cpu : Of.Subtarget.getAllProcessorDescriptions())
    Cpus.push_back(Cpu.Key);
  for (unsigned Opcode = TargetOpcode::GENERIC_OP_END + 1;
       Opcode < Of.TII.getNumOpcodes(); ++Opcode) {
    const MCInstrDesc &Each = Of.TII.get(Opcode);
    if (Each.isTerminator() && Each.isBarrier())
      Barriers.push_back(Of.TII.getName(Opcode));
  }
  const StringRef Given = Target.getArchName();
  for (const StringRef Name : {Given, Given.drop_back(), Family})
    if (Triple(Name).getArch() == Target.getArch() &&
        Triple(Name).getSubArch() == Target.getSubArch())
      Spellings.push_back(Name);
  const Register StackPointer = Of.TLI.getStackPointerRegisterToSaveRestore();
  return json::Object{
      {"version", LLVM_VERSION_STRING},
      {"triple", Target.str()},
      {"family", Family},
      {"spellings", std::move(Spellings)},
      {"has_versions", Triple(Family + "v7").getArch() == Target.getArch()},
      {"data_layout", Of.MF.getDataLayout().getStringRepresentation()},
      {"stack_pointer", Of.spell(Numbered::Physical, StackPointer)},
      {"stack_align", Of.Subtarget.getFrameLowering()->getStackAlign().value()},
      {"float_abi", static_cast<int>(Machine.Options.FloatABIType)},
      {"exceptions", static_cast<int>(Machine.Options.ExceptionModel)},
      {"code_model", static_cast<int>(Machine.getCodeModel())},
      {"cpus", std::move(Cpus)},
      {"barriers", std::move(Barriers)},
      {"features", describeFeatures(Of)},
      {"library", describeLibrary(Of)}};
}

json::Object describeInstruction(const MachineInstr &Inst, const Subject &Of) {
  const MCInstrDesc &Description = Inst.getDesc();
  json::Object Said{{"opcode", Of.TII.getName(Inst.getOpcode())}};
  auto Add = [&](StringRef Key, json::Value Item) {
    Said.try_emplace(Key, json::Array())
        .first->second.getAsArray()
        ->push_back(std::move(Item));
  };
  for (const MachineOperand &Operand : Inst.operands()) {
    if (Operand.isRegMask()) {
      const auto Masks = Of.TRI.getRegMasks();
      if (const auto *Mask = find(Masks, Operand.getRegMask());
          Mask != Masks.end())
        Said["mask"] = Of.spell(Numbered::RegisterMask, Mask - Masks.begin());
    } else if (Operand.isGlobal()) {
      Add("operands", "callee");
      Said["flags"] = Of.spell(Numbered::TargetFlags, Operand.getTargetFlags());
    } else if (Operand.isImm()) {
      Add("operands", itostr(Operand.getImm()));
    } else if (!Operand.isReg() || Operand.getReg().isVirtual()) {
      Add("operands", "?");
    } else if (const Register Reg = Operand.getReg(); !Operand.isImplicit()) {
      Add("operands", ("$" + Of.spell(Numbered::Physical, Reg)).str());
    } else if (Operand.isDef()) {
      Add(is_contained(Description.implicit_defs(), Reg) ? "writes" : "results",
          Of.spell(Numbered::Physical, Reg));
    } else {
      Add(is_contained(Description.implicit_uses(), Reg) ? "reads"
                                                         : "arguments",
          Of.spell(Numbered::Physical, Reg));
    }
  }
  return Said;
}

/// The target's own instructions that the translator has made.
json::Array describeCode(const Subject &Of) {
  json::Array All;
  if (!Of.MF.getProperties().hasFailedISel())
    for (const MachineBasicBlock &Block : Of.MF)
      for (const MachineInstr &Inst : Block)
        if (isTargetSpecificOpcode(Inst.getOpcode()))
          All.push_back(describeInstruction(Inst, Of));
  return All;
}

/// Builds the instruction that `Question` spells, and says what is wrong.
std::string faultIn(const json::Value &Question, const Subject &Of,
                    FaultFinder &Finder) {
  std::string Fault;
  auto Number = [&](Numbered Kind, StringRef What, StringRef Name) {
    const unsigned Found = Of.number(Kind, Name);
    if (Found == bridge::None && Fault.empty())
      Fault = ("LLVM has no " + What + " `" + Name + "`").str();
    return Found == bridge::None ? 0 : Found;
  };
  const MCInstrDesc &Description = Of.TII.get(
      Number(Numbered::Opcode, "instruction", textIn(Question, "opcode")));
  if (!Fault.empty() || !isTargetSpecificOpcode(Description.getOpcode()))
    return Fault;

  MachineRegisterInfo &MRI = Of.MF.getRegInfo();
  MachineBasicBlock &Block = Of.MF.front();
  const auto Inst = BuildMI(Block, Block.begin(), DebugLoc(), Description);
  bool IsWhole = numberIn(Question, "is_whole") == 1;
  for (const auto &[Place, Operand] : enumerate(listIn(Question, "operands"))) {
    const StringRef Kind = textIn(Operand, "kind");
    const StringRef Name = textIn(Operand, "name");
    const TargetRegisterClass *Wanted = Of.TII.getRegClass(Description, Place);
    IsWhole &= Kind != "any";
    if (Kind == "physical")
      Inst.addReg(Number(Numbered::Physical, "register", Name));
    else if (Kind == "number")
      Inst.addImm(numberIn(Operand, "value"));
    else if (Kind == "any" && Wanted)
      Inst.addReg(MRI.createVirtualRegister(Wanted));
    else if (Kind == "any")
      Inst.addImm(0);
    else
      Inst.addReg(Name.empty()
                      ? MRI.createGenericVirtualRegister(LLT::scalar(32))
                      : MRI.createVirtualRegister(Of.TRI.getRegClass(
                            Number(Numbered::Class, "register class", Name))),
                  getDefRegState(Kind == "result"));
  }
  if (Fault.empty())
    Fault = IsWhole ? Finder.inAll(*Inst) : Finder.inShape(*Inst);
  Inst->eraseFromParent();
  return Fault;
}

constexpr StringLiteral Impossible = "gmir-impossible";

/// LLVM stops at features that do not go together. A function with such gets
/// the default ones, and a mark.
void markImpossible(Module &Probes, const TargetMachine &Machine) {
  const ScopedFatalErrorHandler Recovery([](void *, const char *, bool) {
    CrashRecoveryContext::GetCurrent()->HandleExit(1);
  });
  CrashRecoveryContext::Enable();
  for (Function &Probe : Probes) {
    if (CrashRecoveryContext().RunSafely(
            [&] { Machine.getSubtargetImpl(Probe); }))
      continue;
    Probe.setAttributes({});
    Probe.addFnAttr(Impossible);
  }
  CrashRecoveryContext::Disable();
}

class Describe : public MachineFunctionPass {
public:
  static char ID;
  explicit Describe(const TargetMachine &Machine)
      : MachineFunctionPass(ID), Machine(Machine) {}
  StringRef getPassName() const override { return "gmir: describe"; }

  bool doInitialization(Module &Loaded) override {
    const ExitOnError Check("gmir: ");
    const auto File =
        Check(errorOrToExpected(MemoryBuffer::getFile(QuestionFile)));
    Questions = Check(json::parse(File->getBuffer()));
    markImpossible(Loaded, Machine);
    return MachineFunctionPass::doInitialization(Loaded);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    if (MF.getFunction().hasFnAttribute(Impossible)) {
      outs() << "null\n";
      return false;
    }
    Dictionary.setSubtarget(MF.getSubtarget());
    const Subject Of{MF, Dictionary};
    if (Queries.empty())
      for (const json::Value &Question : listIn(Questions, "queries"))
        Queries.push_back(queryIn(Question, Of));

    json::Object Answer{{"code", describeCode(Of)}};
    if (numberIn(Questions, "machine") == 1)
      Answer["machine"] = describeMachine(Of);
    json::Array Enabled, Faults;
    for (const auto &Feature : Of.Subtarget.getEnabledProcessorFeatures())
      Enabled.push_back(Feature.Key);
    std::string Actions;
    for (const Query &Asked : Queries)
      Actions += actionFor(Asked, Of);
    FaultFinder Finder(MF);
    for (const json::Value &Question : listIn(Questions, MF.getName()))
      Faults.push_back(MF.empty() ? "" : faultIn(Question, Of, Finder));
    Answer["features"] = std::move(Enabled);
    Answer["actions"] = std::move(Actions);
    Answer["faults"] = std::move(Faults);
    // The next subtarget may be one that LLVM stops at.
    (outs() << json::Value(std::move(Answer)) << '\n').flush();
    return false;
  }

private:
  const TargetMachine &Machine;
  json::Value Questions = nullptr;
  std::vector<Query> Queries;
  Names Dictionary;
};

char Describe::ID;

const RegisterTargetPassConfigCallback Registration(
    [](TargetMachine &Machine, PassManagerBase &, TargetPassConfig *Config) {
      if (!QuestionFile.empty())
        Config->insertPass(&IRTranslator::ID, new Describe(Machine));
    });

} // namespace
