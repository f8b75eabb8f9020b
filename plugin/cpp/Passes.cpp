// The passes that put gmir into LLVM's pipeline.
//
// Where the rules give banks too, gmir's one pass takes the place of all
// between LLVM's translator and its selector. Elsewhere it stands among them.
// They leave a function alone if it is marked as failed. So the plugin *holds*
// a function, by setting that mark, across each pass that is not to see it: the
// legalizer, and those that the rules turn off. A `Gate` after each pass lets
// go of it.

#include "Admission.h"
#include "Bfloat.h"
#include "Calls.h"
#include "Convert.h"
#include "Faults.h"
#include "Flags.h"
#include "GenericPasses.h"
#include "Linking.h"
#include "Pairs.h"
#include "Remarks.h"
#include "Takeover.h"
#include "Variables.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/Statistic.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/CodeGen/GlobalISel/CSEInfo.h"
#include "llvm/CodeGen/GlobalISel/GISelChangeObserver.h"
#include "llvm/CodeGen/GlobalISel/IRTranslator.h"
#include "llvm/CodeGen/GlobalISel/InstructionSelect.h"
#include "llvm/CodeGen/GlobalISel/Legalizer.h"
#include "llvm/CodeGen/GlobalISel/LegalizerHelper.h"
#include "llvm/CodeGen/GlobalISel/LostDebugLocObserver.h"
#include "llvm/CodeGen/GlobalISel/MachineIRBuilder.h"
#include "llvm/CodeGen/GlobalISel/Utils.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/StackProtector.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/LegacyPassManagers.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/IR/PrintPasses.h"
#include "llvm/Support/ManagedStatic.h"
#include "llvm/Target/CGPassBuilderOption.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

using namespace llvm;
using namespace gmir;
using namespace gmir::flags;

namespace {

/// In instructions. What such a function took is freed, for LLVM's later passes
/// to use. A smaller one leaves its storage to the next.
constexpr size_t LargeFunction = 10000;

/// The counts cover every compile of the process, so they are printed as LLVM
/// shuts down. lld runs no other destructor.
struct CountPrinter {
  const bool HasTally = Validate || !ValidateLlvm.empty();
  ~CountPrinter() {
    bridge::gmir_print_statistics();
    if (HasTally)
      bridge::gmir_print_tally();
  }
};
ManagedStatic<CountPrinter> PrintsCounts;

/// All that the plugin knows of one pipeline. There is no other state, so
/// pipelines may run on several threads, and for several targets.
class State : public ImmutablePass {
public:
  static char ID;

  explicit State(TargetMachine &Machine)
      : ImmutablePass(ID), Machine(Machine) {}
  ~State() override {
    bridge::gmir_close(Session);
    bridge::gmir_drop_plan(Plan);
  }
  StringRef getPassName() const override { return "gmir: state"; }

  bool doInitialization(Module &Loaded) override;
  bool doFinalization(Module &) override;

  /// Puts `Translate` in the translator's place. Keeps LLVM's passes out of the
  /// pipeline if gmir does all their work, and tells whether it does.
  bool takeOver(TargetPassConfig &Config);
  /// Opens the session, unless it is open or has failed to.
  void open();
  /// Hides what the translator crashes on or gives up at: a SPIR kernel's
  /// convention, a step vector of fixed length, and unusual calls.
  /// It refuses a step over a scalable type.
  void spareTranslator(std::optional<Draft> &Changes);
  /// Hides `bfloat` from the translator, if the function has any and the rules
  /// take it. It may refuse the function.
  void prepare(MachineFunction &Function, std::optional<Draft> &Changes);
  /// Makes the tail calls that the translator has not.
  void completeCalls(MachineFunction &Function);
  void admit(MachineFunction &Function);
  /// Mends what the selector made of a function that `prepare` changed.
  void finish(MachineFunction &Function);
  bridge::Outcome run(MachineFunction &Function);
  void hold(MachineFunction &Function);
  void release(MachineFunction &Function);
  bool holdsAtGate(const MachineFunction &Function) const {
    return Held == &Function && !IsAhead;
  }
  /// Whether the rules keep this pass from the function in hand.
  bool skips(PassSet Pass) const { return Without & Pass; }
  /// Whether gmir is to work on the function.
  bool serves(const MachineFunction &Function) const {
    const MachineFunctionProperties &Properties = Function.getProperties();
    return Session && HasLegalizer && !Properties.hasFailedISel() &&
           !(InPlaceOfAll ? Properties.hasRegBankSelected()
                          : Properties.hasLegalized());
  }
  /// Shows gmir the function, which `Finished` may just have changed.
  void observe(MachineFunction &Function, StringRef Finished);

  /// gmir has legalized the function, and LLVM's legalizer is yet to come.
  bool IsAhead = false;
  /// LLVM's legalizer is in the pipeline, and so the gate after it is.
  bool HasLegalizer = false;
  /// The function that the last probe showed to gmir.
  const MachineFunction *Observed = nullptr;
  bridge::Session *Session = nullptr;
  Remarks Teller;
  /// The selector is in the pipeline, and so `Conclude` is.
  bool HasSelector = false;
  /// For the functions with debug information that are on their way.
  std::map<const Function *, Variables> Sources;
  InstructionNumbers Numbered;
  Variables *variablesOf(const MachineFunction &Function) {
    const auto Entry = Sources.find(&Function.getFunction());
    return Entry == Sources.end() ? nullptr : &Entry->second;
  }

private:
  void report(bridge::Severity Severity, StringRef Message, uint32_t Inst);
  void refuse(StringRef Message, const DiagnosticLocation &Location) {
    Teller.refuse(*MF, Message, Location);
  }
  void refuse(const Verdict &Found);
  bridge::Options options();
  bool doesAllWork();
  /// Rules with no lists take every operation, so the target is asked too.
  bool mendsCalls(const MachineFunction &Function, const char *Operation) {
    return Machine.getTargetTriple().getArch() == Triple::x86_64 &&
           Door->takes(Function, Operation);
  }
  /// Whether the plugin may change what the translator makes of the function.
  bool steersTranslator(const MachineFunction &Function) const {
    return Door && serves(Function) && !LeavesAll && Passes != "none";
  }
  Pass *standIn(Pass *Offered, StringRef Name);
  bridge::Input read();
  void handOver(MachineInstr &Inst);
  static State &of(void *Context) { return *static_cast<State *>(Context); }

  TargetMachine &Machine;
  Module *IR = nullptr;
  MachineFunction *MF = nullptr;
  bool WasOpened = false;
  bridge::Plan *Plan = nullptr;
  /// LLVM's legalizer can be validated only if it is left some work.
  bool LeavesAll = Passes.empty() && is_contained(ValidateLlvm, "legalizer");
  std::optional<Takeover> Chooser;
  bool InPlaceOfAll = false;
  /// What `prepare` did to the function in hand.
  bool HidesBfloat = false;
  SmallSetVector<Intrinsic::ID, 4> Twinned;
  const std::string Disabled = join(Disable, ",");
  /// There is one as long as there is a session.
  std::unique_ptr<Admission> Door;
  const MachineFunction *Held = nullptr;
  PassSet Without = 0;
  Originals Known;
  Reader In{Known};
  Writer Out{Known};
  std::string ModuleText, Fault;

  const bridge::Host Host{
      this,
      [](void *Self, bridge::Severity Severity, bridge::Str Message,
         uint32_t Inst) { of(Self).report(Severity, Message.ref(), Inst); },
      [](void *Self, const bridge::Edit *Edit) -> bridge::Str {
        return of(Self).Out.apply(*of(Self).MF, *Edit);
      },
      [](void *Self, uint32_t Inst) {
        of(Self).handOver(*of(Self).Known.Insts[Inst]);
      },
      [](void *Self) -> bridge::Str {
        of(Self).ModuleText.clear();
        raw_string_ostream(of(Self).ModuleText) << *of(Self).IR;
        return StringRef(of(Self).ModuleText);
      },
      [](void *Self) { return of(Self).In.targetInfo(); },
      [](void *Self, bridge::Str Pass) {
        const OptPassGate &Bisect = of(Self).IR->getContext().getOptPassGate();
        return !Bisect.isEnabled() ||
               Bisect.shouldRunPass(
                   ("gmir: " + Pass.ref()).str(),
                   ("function (" + of(Self).MF->getName() + ")").str());
      },
      [](void *Self, bridge::Str Pass) {
        return isFunctionInPrintList(of(Self).MF->getName()) &&
               shouldPrintAfterPass(("gmir/" + Pass.ref()).str());
      },
      [](void *Self, bridge::Span<uint32_t> Places, size_t *Index) {
        of(Self).Fault = FaultFinder(*of(Self).MF).atPlaces(Places, *Index);
        return bridge::Str(of(Self).Fault);
      }};
};

bool State::doInitialization(Module &Loaded) {
  IR = &Loaded;
  if (!Machine.Options.EnableGlobalISel && Passes != "none")
    report(bridge::Severity::Warning,
           "gmir: GlobalISel is off, so gmir does not run; pass -global-isel "
           "to llc, or -mllvm -global-isel to clang",
           bridge::None);
  // SelectionDAG's `__builtin_longjmp` reads a local buffer through the frame
  // pointer that it has just replaced. At -O0, plain llc is spared that by
  // FastISel, which LLVM leaves off behind GlobalISel.
  if (Machine.getOptLevel() == CodeGenOptLevel::None &&
      Machine.getO0WantsFastISel() &&
      Loaded.getFunction("llvm.eh.sjlj.longjmp"))
    Machine.setFastISel(true);
  return removeLinkReminder(Loaded);
}

bool State::doFinalization(Module &) {
  Teller.close();
  Door.reset();
  bridge::gmir_close(std::exchange(Session, nullptr));
  In.forgetModule();
  WasOpened = false;
  MF = nullptr;
  return false;
}

/// Those that do not depend on the module.
bridge::Options State::options() {
  bridge::Options Options{};
  Options.Triple = StringRef(Machine.getTargetTriple().str());
  Options.Passes = LeavesAll ? StringRef("none") : StringRef(Passes);
  Options.Rules = StringRef(Rules);
  Options.AddedRules = StringRef(AddRules);
  Options.Disabled = StringRef(Disabled);
  Options.Limit = limit();
  Options.CodeModel = static_cast<uint8_t>(Machine.getCodeModel());
  Options.Optimizes = Machine.getOptLevel() != CodeGenOptLevel::None;
  Options.IsPic = Machine.isPositionIndependent();
  Options.EmulatesTls = Machine.useEmulatedTLS();
  Options.Validates = Validate;
  Options.Explains = Explain;
  Options.CountsFirings = AreStatisticsEnabled();
  return Options;
}

bool State::takeOver(TargetPassConfig &Config) {
  Chooser.emplace(Config, [this](Pass *Offered, StringRef Name) {
    return standIn(Offered, Name);
  });
  InPlaceOfAll = doesAllWork();
  return InPlaceOfAll;
}

bool State::doesAllWork() {
  const bridge::Options Options = options();
  Plan = bridge::gmir_plan(&Options);
  if (!bridge::gmir_reaches_selector(Plan))
    return false;
  // LLVM's passes can be validated only in LLVM's own pipeline.
  if (!ValidateLlvm.empty()) {
    LeavesAll = true;
    bridge::gmir_drop_plan(std::exchange(Plan, nullptr));
    return false;
  }
  return true;
}

void State::open() {
  if (std::exchange(WasOpened, true))
    return;
  std::vector<bridge::ModuleFlag> Flags;
  SmallVector<Module::ModuleFlagEntry, 8> Entries;
  IR->getModuleFlagsMetadata(Entries);
  for (const Module::ModuleFlagEntry &Entry : Entries)
    if (const auto *Value =
            mdconst::dyn_extract_or_null<ConstantInt>(Entry.Val))
      Flags.push_back({Entry.Key->getString(),
                       Value->getValue().sextOrTrunc(64).getSExtValue()});

  StringRef Abi = Machine.Options.MCOptions.getABIName();
  if (const auto *Stated =
          dyn_cast_or_null<MDString>(IR->getModuleFlag("target-abi")))
    Abi = Stated->getString();
  bridge::Options Options = options();
  if (Options.Passes.ref() != "none")
    Teller.open(*IR);
  Options.DataLayout = StringRef(IR->getDataLayoutStr());
  Options.Abi = Abi;
  Options.Flags = Flags;
  Options.IsWatched = shouldPrintAfterSomePass() ||
                      IR->getContext().getOptPassGate().isEnabled();
  Options.TellsFirings = Teller.wantsFirings();
  Options.TellsHosted = Teller.isHeard();
  if (!Plan)
    Plan = bridge::gmir_plan(&Options);
  // Its first use makes it.
  (void)*PrintsCounts;
  Session = bridge::gmir_open(std::exchange(Plan, nullptr), &Options, &Host);
  if (Session)
    Door = std::make_unique<Admission>(*Session, !InPlaceOfAll);
}

/// The translator cuts the index of a jump table to the size of a pointer
/// before it checks the range, so a value with higher bits set would pass for a
/// case.
static bool endsInWideSwitch(const BasicBlock &Block) {
  const auto *Switch = dyn_cast<SwitchInst>(Block.getTerminator());
  return Switch && Switch->getCondition()->getType()->getIntegerBitWidth() >
                       Block.getDataLayout().getPointerSizeInBits();
}

void State::spareTranslator(std::optional<Draft> &Changes) {
  llvm::Function &Source = MF->getFunction();
  auto Drafted = [&]() -> Draft & {
    return Changes ? *Changes : Changes.emplace(IR->getContext());
  };
  if (Source.getCallingConv() == CallingConv::SPIR_KERNEL &&
      Door->takes(*MF, "spir_kernel_as_own"))
    Drafted().setConvention(Source, CallingConv::AMDGPU_KERNEL);
  const bool MakesCallsPlain = mendsCalls(*MF, "calls_as_plain");
  if (Door->takes(*MF, "pairs_as_words"))
    passPairsAsWords(Drafted(), Source);
  if (Door->takes(*MF, "switch_by_branches") ||
      any_of(Source, endsInWideSwitch))
    Drafted().addAttribute(Source, "no-jump-tables", "true");
  for (Instruction &Inst : make_early_inc_range(instructions(Source))) {
    if (auto *Call = dyn_cast<CallBase>(&Inst);
        Call && MakesCallsPlain && calls::isUnusual(*Call)) {
      calls::makePlain(Drafted(), *Call);
      continue;
    }
    if (const auto *Sum = dyn_cast<GetElementPtrInst>(&Inst);
        Sum && Sum->getSourceElementType()->isScalableTy())
      return refuse("gmir: the translator stops at a step of no fixed size",
                    Source.getSubprogram());
    auto *Call = dyn_cast<IntrinsicInst>(&Inst);
    // If both have one lane, the translator gives the old vector for the new.
    if (Call && Call->getIntrinsicID() == Intrinsic::vector_insert &&
        Call->getArgOperand(1)->getType() == Call->getType())
      Drafted().setOperand(Call->getArgOperandUse(0), Call->getArgOperand(1));
    if (!Call || Call->getIntrinsicID() != Intrinsic::stepvector ||
        !isa<FixedVectorType>(Inst.getType()))
      continue;
    Draft &Steps = Drafted();
    Steps.Builder.SetInsertPoint(&Inst);
    Steps.replace(Inst, Steps.Builder.CreateStepVector(Inst.getType()));
  }
}

void State::prepare(MachineFunction &Function, std::optional<Draft> &Changes) {
  MF = &Function;
  if (steersTranslator(Function))
    spareTranslator(Changes);
  HidesBfloat = HasSelector && steersTranslator(Function) &&
                Door->takes(Function, "bfloat") &&
                bfloat::isIn(Function.getFunction());
  if (!HidesBfloat)
    return;
  const Verdict Found = Door->judgeBfloat(Function);
  if (!Found.Refusal.empty())
    return refuse(Found);
  if (!Changes)
    Changes.emplace(IR->getContext());
  Twinned.clear();
  for (Instruction &Inst :
       make_early_inc_range(instructions(Function.getFunction()))) {
    auto *Call = dyn_cast<IntrinsicInst>(&Inst);
    if (Call && bfloat::isIn(Inst) &&
        Door->takesAsTwin(Function, Call->getIntrinsicID()) &&
        bfloat::canCallTwin(*Call)) {
      Twinned.insert(Call->getIntrinsicID());
      bfloat::callTwin(*Changes, *Call);
    }
  }
  bfloat::hide(*Changes, Function, Door->takes(Function, "round_bfloat_pairs"));
}

void State::completeCalls(MachineFunction &Function) {
  if (steersTranslator(Function) && mendsCalls(Function, "tail_calls_as_jumps"))
    calls::makeJumps(Function, Known.Dictionary);
}

void State::finish(MachineFunction &Function) {
  MF = &Function;
  if (!HidesBfloat || Function.getProperties().hasFailedISel())
    return;
  auto Restore = [&](Intrinsic::ID Id) {
    return bfloat::restoreIntrinsic(Function, Id);
  };
  if (!bfloat::restoreAtomicSums(Function) || !all_of(Twinned, Restore))
    refuse("gmir: an operation on `bfloat` cannot be told from its twin for "
           "halves",
           Function.getFunction().getSubprogram());
}

void State::refuse(const Verdict &Found) {
  const bool IsLocated = Found.Culprit && Found.Culprit->getDebugLoc();
  refuse(Found.Refusal,
         IsLocated ? DiagnosticLocation(Found.Culprit->getDebugLoc())
                   : DiagnosticLocation(MF->getFunction().getSubprogram()));
}

void State::admit(MachineFunction &Function) {
  MF = &Function;
  Without = 0;
  if (!Door || !serves(Function))
    return;
  const llvm::Function &Source = Function.getFunction();
  if (!isWanted(Source))
    return refuse("gmir: `-gmir-only` leaves it out", Source.getSubprogram());
  const Verdict Found = Door->judge(Function);
  if (!Found.Refusal.empty())
    return refuse(Found);
  Without = Found.Without;
  // Only SelectionDAG notes this. Without it, spill slots are shared across a
  // call of `setjmp`.
  if (Found.ReturnsTwice)
    Function.setExposesReturnsTwice(true);
}

void State::hold(MachineFunction &Function) {
  Function.getProperties().setFailedISel();
  Held = &Function;
}

void State::release(MachineFunction &Function) {
  if (std::exchange(Held, nullptr) == &Function)
    Function.getProperties().resetFailedISel();
}

bridge::Input State::read() { return In.read(*MF, Door->variadicUses(*MF)); }

bridge::Outcome State::run(MachineFunction &Function) {
  MF = &Function;
  Known.forgetHandles();
  bridge::Input Input = read();
  bridge::Outcome Outcome = gmir_run(Session, &Input, &Host, true);
  if (Outcome == bridge::Outcome::Again) {
    Input = read();
    Outcome = gmir_run(Session, &Input, &Host, false);
  }
  if (Input.Insts.Size > LargeFunction) {
    gmir_free_storage(Session);
    In.freeStorage();
  }
  return Outcome;
}

void State::observe(MachineFunction &Function, StringRef Finished) {
  MF = &Function;
  if (Finished.empty())
    Known.forgetHandles();
  const bridge::Input Input = read();
  gmir_observe(Session, &Input, &Host, Finished);
}

void State::handOver(MachineInstr &Inst) {
  GISelObserverWrapper Observer;
  LostDebugLocObserver Locations("gmir");
  MachineIRBuilder Builder(*MF);
  LegalizerHelper(*MF, Observer, Builder).legalizeInstrStep(Inst, Locations);
}

void State::report(bridge::Severity Severity, StringRef Message,
                   uint32_t Inst) {
  LLVMContext &Context = IR->getContext();
  const DiagnosticSeverity Level =
      Severity == bridge::Severity::Warning ? DS_Warning : DS_Error;
  if (Severity == bridge::Severity::Warning ||
      Severity == bridge::Severity::Error)
    return Context.diagnose(DiagnosticInfoGeneric(Message, Level));

  if (Severity == bridge::Severity::WrongRule) {
    // In that mode LLVM would end the process itself, as if it had crashed.
    if (Machine.Options.GlobalISelAbort == GlobalISelAbortMode::Enable)
      reportFatalUsageError(Message);
    MF->getProperties().setFailedISel();
    return Context.diagnose(DiagnosticInfoGeneric(Message, DS_Error));
  }

  DiagnosticLocation Location(MF->getFunction().getSubprogram());
  if (Inst != bridge::None && Known.Insts[Inst]->getDebugLoc())
    Location = Known.Insts[Inst]->getDebugLoc();
  if (Severity == bridge::Severity::Firing)
    return Teller.tellFiring(*MF, Message, Location);
  if (Severity == bridge::Severity::Hosted)
    return Teller.tellHosted(*MF, Message, Location);
  if (Severity == bridge::Severity::Unchecked)
    return Remarks::tellUnchecked(*MF, Message, Location);
  refuse(Message, Location);
}

/// LLVM's translator, which may be shown a draft of the function.
class Translate : public IRTranslator {
public:
  Translate(State &Shared, CodeGenOptLevel Level)
      : IRTranslator(Level), Shared(Shared) {}

  bool runOnMachineFunction(MachineFunction &MF) override {
    std::optional<Draft> Changes;
    Shared.prepare(MF, Changes);
    if (!MF.getProperties().hasFailedISel())
      IRTranslator::runOnMachineFunction(MF);
    Changes.reset();
    // Even for a function that will fall back, LLVM finds the dominators.
    if (MF.empty())
      MF.push_back(MF.CreateMachineBasicBlock());
    Shared.completeCalls(MF);
    return true;
  }

private:
  State &Shared;
};

/// What the plugin's machine passes share.
class StatefulPass : public MachineFunctionPass {
protected:
  using MachineFunctionPass::MachineFunctionPass;

  /// Null where the pass was asked for by name, outside a pipeline.
  State *Shared = nullptr;

  bool doInitialization(Module &Loaded) override {
    Shared = getAnalysisIfAvailable<State>();
    if (Shared)
      Shared->open();
    return MachineFunctionPass::doInitialization(Loaded);
  }

  /// For a pass that changes no instruction.
  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    Usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

  /// The names of the passes between this one and the nearest of its kind in
  /// the direction of `Step`.
  SmallVector<StringRef> neighbors(int Step) {
    auto &Manager =
        static_cast<FPPassManager &>(getResolver()->getPMDataManager());
    const int Count = static_cast<int>(Manager.getNumContainedPasses());
    int At = 0;
    while (Manager.getContainedPass(At) != this)
      ++At;
    SmallVector<StringRef> Names;
    for (At += Step; At >= 0 && At < Count; At += Step) {
      const AnalysisID Other = Manager.getContainedPass(At)->getPassID();
      if (Other == getPassID())
        break;
      if (const PassInfo *Info = lookupPassInfo(Other))
        Names.push_back(Info->getPassArgument());
    }
    return Names;
  }
};

/// Stands just before the translator, and prepares the debug information.
class Prepare : public FunctionPass {
public:
  static char ID;
  Prepare() : FunctionPass(ID) {}

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    Usage.setPreservesAll();
  }

  bool runOnFunction(Function &IR) override {
    State *Shared = getAnalysisIfAvailable<State>();
    // LLVM makes no code for a function that is defined elsewhere.
    if (!IR.getSubprogram() || IR.hasAvailableExternallyLinkage() || !Shared ||
        !Shared->HasSelector)
      return false;
    Shared->Sources.try_emplace(&IR, IR);
    return true;
  }
};

/// Sends a function to SelectionDAG unless the rules take all that it needs.
class Admit : public StatefulPass {
public:
  static char ID;
  Admit() : StatefulPass(ID) {}

  bool runOnMachineFunction(MachineFunction &MF) override {
    if (!Shared)
      return false;
    if (Variables *Source = Shared->variablesOf(MF))
      Source->afterTranslator(MF);
    Shared->admit(MF);
    return false;
  }
};

/// Follows the selector, and says what became of the function.
class Conclude : public StatefulPass {
public:
  static char ID;
  Conclude() : StatefulPass(ID) {}

  bool doInitialization(Module &Loaded) override {
    StatefulPass::doInitialization(Loaded);
    if (Shared)
      Shared->HasSelector = true;
    return false;
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    if (!Shared)
      return false;
    Shared->finish(MF);
    if (auto Source = Shared->Sources.extract(&MF.getFunction()))
      Source.mapped().afterSelector(MF);
    Shared->Teller.conclude(MF);
    Shared->Numbered.note(MF);
    return false;
  }
};

/// Follows LLVM's peephole pass.
class Renumber : public StatefulPass {
public:
  static char ID;
  Renumber() : StatefulPass(ID) {}

  bool runOnMachineFunction(MachineFunction &MF) override {
    if (Shared)
      Shared->Numbered.handOn(MF);
    return false;
  }
};

class Run : public StatefulPass {
public:
  static char ID;
  Run() : StatefulPass(ID) {}

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    getSelectionDAGFallbackAnalysisUsage(Usage);
    // The parent's would say that this pass changes nothing.
    // NOLINTNEXTLINE(bugprone-parent-virtual-call)
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    // The pass that this follows may run again after the legalizer.
    if (!Shared || !Shared->serves(MF))
      return false;
    const bridge::Outcome Outcome = Shared->run(MF);
    if (Outcome == bridge::Outcome::Selectable) {
      MF.getProperties().setLegalized().setRegBankSelected();
    } else if (Outcome == bridge::Outcome::Legal) {
      Shared->IsAhead = true;
      Shared->hold(MF);
    }
    return true;
  }
};

/// One stands after each generic pass, and decides whether the next one runs.
class Gate : public StatefulPass {
public:
  static char ID;
  Gate() : StatefulPass(ID) {}

  bool doInitialization(Module &Loaded) override {
    StatefulPass::doInitialization(Loaded);
    if (!Shared)
      return false;
    FollowsLegalizer = is_contained(neighbors(-1), "legalizer");
    Shared->HasLegalizer |= FollowsLegalizer;
    PrecedesSelector = is_contained(neighbors(1), "instruction-select");
    for (const StringRef Name : neighbors(1)) {
      // A pass that is to be validated must have something to do.
      if (isGenericPass(Name) && !Name.starts_with("gmir") &&
          !is_contained(ValidateLlvm, Name))
        Next = passSetOf(Name);
    }
    return false;
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    if (!Shared || (Shared->IsAhead && !FollowsLegalizer))
      return false;
    Shared->IsAhead = false;
    Shared->release(MF);
    if (Shared->skips(Next) && !MF.getProperties().hasFailedISel())
      Shared->hold(MF);
    Variables *Source = Shared->variablesOf(MF);
    if (!Source || MF.getProperties().hasFailedISel())
      return false;
    if (PrecedesSelector)
      Source->beforeSelector(MF);
    else
      Source->beforePass(MF);
    return false;
  }

private:
  bool FollowsLegalizer = false;
  bool PrecedesSelector = false;
  /// The generic pass that follows, if one does.
  PassSet Next = 0;
};

/// One stands after each generic pass. The two around a pass that is to be
/// validated show gmir the function.
class Probe : public StatefulPass {
public:
  static char ID;
  Probe() : StatefulPass(ID) {}

  bool doInitialization(Module &Loaded) override {
    StatefulPass::doInitialization(Loaded);
    Previous = validatedNeighbor(-1);
    Next = validatedNeighbor(1);
    return false;
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    if (!Shared || !Shared->Session)
      return false;
    const bool WasObserved = std::exchange(Shared->Observed, nullptr) == &MF;
    if (MF.getProperties().hasFailedISel() && !Shared->holdsAtGate(MF))
      return false;
    if (WasObserved && !Previous.empty())
      Shared->observe(MF, Previous);
    if (!Next.empty()) {
      Shared->observe(MF, "");
      Shared->Observed = &MF;
    }
    return false;
  }

private:
  /// The pass to validate that stands between this probe and the nearest one in
  /// the direction of `Step`.
  StringRef validatedNeighbor(int Step) {
    for (const StringRef Name : neighbors(Step))
      if (is_contained(ValidateLlvm, Name))
        return Name;
    return "";
  }

  StringRef Previous, Next;
};

char State::ID, Run::ID, Prepare::ID, Admit::ID, Conclude::ID, Renumber::ID,
    Gate::ID, Probe::ID;

const RegisterPass<Run> RegisteredRun("gmir-run", "gmir: legalize");
const RegisterPass<Prepare> RegisteredPrepare("gmir-variables",
                                              "gmir: variables");
const RegisterPass<Admit> RegisteredAdmit("gmir-admit", "gmir: admit");
const RegisterPass<Conclude> RegisteredConclude("gmir-remark", "gmir: remark");
const RegisterPass<Renumber> RegisteredRenumber("gmir-renumber",
                                                "gmir: renumber");
const RegisterPass<Gate> RegisteredGate("gmir-gate", "gmir: gate");
const RegisterPass<Probe> RegisteredProbe("gmir-probe", "gmir: validate LLVM");

/// gmir's pass stands where the legalizer would, or else the bank selector, so
/// that `-start-after` and `-stop-before` can still name those.
Pass *State::standIn(Pass *Offered, StringRef Name) {
  if (Name == "irtranslator")
    return new Translate(*this, Machine.getOptLevel());
  if (!InPlaceOfAll || !isGenericPass(Name))
    return Offered;
  const bool IsItsPlace =
      Name == "legalizer" || Name.ends_with("regbankselect");
  return IsItsPlace && !std::exchange(HasLegalizer, true) ? new Run() : nullptr;
}

/// The last pass before the legalizer, where that is known; or else the
/// translator.
AnalysisID lastBeforeLegalizer(const TargetMachine &Machine) {
  const Triple &Target = Machine.getTargetTriple();
  const bool Optimizes = Machine.getOptLevel() != CodeGenOptLevel::None;
  StringRef Name = "irtranslator";
  if (Target.isAMDGCN())
    Name = "localizer";
  else if (Target.isAArch64())
    Name = Optimizes ? "loadstore-opt" : "localizer";
  else if (Target.isRISCV())
    Name = Optimizes ? "riscv-prelegalizer-combiner"
                     : "riscv-O0-prelegalizer-combiner";
  else if (Target.isMIPS())
    Name = "mips-prelegalizer-combiner";
  else if (Target.isX86() && Optimizes)
    Name = "x86-prelegalizer-combiner";
  const PassInfo *Info = Pass::lookupPassInfo(Name);
  return Info ? Info->getTypeInfo() : nullptr;
}

void addProbes(TargetPassConfig &Config) {
  std::vector<StringRef> Names;
  for (const PassInfo *Pass : genericPasses()) {
    Config.insertPass(Pass->getTypeInfo(), &Probe::ID);
    // The translator has no machine function for its input.
    const StringRef Name = Pass->getPassArgument();
    if (Name != "irtranslator" && !Name.starts_with("gmir"))
      Names.push_back(Name);
  }
  sort(Names);
  for (const std::string &Name : ValidateLlvm)
    if (!is_contained(Names, Name))
      reportFatalUsageError("gmir: cannot validate the pass `" + Twine(Name) +
                            "`; the passes are " + join(Names, ", "));
}

const RegisterTargetPassConfigCallback
    Registration([](TargetMachine &Machine, PassManagerBase &Manager,
                    TargetPassConfig *Config) {
      const AnalysisID Anchor = lastBeforeLegalizer(Machine);
      if (!Anchor)
        return;
      readEnvironment();
      // LLVM's default is a fatal error, which suits tests and no build.
      Machine.setGlobalISelAbort(
          getCGPassBuilderOption().EnableGlobalISelAbort.value_or(
              GlobalISelAbortMode::Disable));
      auto *Shared = new State(Machine);
      Manager.add(Shared);
      if (Passes != "none")
        Config->insertPass(&StackProtector::ID, &Prepare::ID);
      Config->insertPass(&InstructionSelect::ID, &Conclude::ID);
      // Only there do debug values refer to instructions.
      if (Machine.getTargetTriple().isX86())
        Config->insertPass(&PeepholeOptimizerLegacyID, &Renumber::ID);
      // Passes that follow the same one run in the order of these calls.
      Config->insertPass(&IRTranslator::ID, &Admit::ID);
      if (Shared->takeOver(*Config))
        return;
      for (const PassInfo *Pass : genericPasses())
        if (Pass->getTypeInfo() != &Run::ID)
          Config->insertPass(Pass->getTypeInfo(), &Gate::ID);
      if (!ValidateLlvm.empty())
        addProbes(*Config);
      Config->insertPass(Anchor, &Run::ID);
    });

} // namespace
