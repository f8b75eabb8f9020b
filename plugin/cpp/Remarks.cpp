#include "Remarks.h"

#include "Flags.h"

#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/CodeGen/GlobalISel/Utils.h"
#include "llvm/IR/LLVMRemarkStreamer.h"
#include "llvm/IR/Module.h"
#include "llvm/Remarks/RemarkStreamer.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Regex.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;
using namespace gmir;

namespace {

constexpr const char *PassName = "gmir";
/// How the names of GlobalISel's passes begin in their remarks.
constexpr StringLiteral OfGlobalISel = "gisel-";

/// A remark of LLVM's without the operands of its instruction, so that like
/// reasons count together.
std::string reasonIn(const DiagnosticInfoOptimizationBase &Remark) {
  const std::string Message = Remark.getMsg();
  const StringRef Said = StringRef(Message).rsplit(" (in function: ").first;
  const StringRef Head = Said.split(": ").first;
  const StringRef Subject = Said.split(": ").second;
  std::string Reason = ("LLVM: " + Head).str();
  auto Add = [&](StringRef Pattern) {
    SmallVector<StringRef, 2> Found;
    if (Regex(Pattern).match(Subject, &Found))
      Reason += (": " + Found[1]).str();
  };
  // The opcode, and then what most often keeps a call from being translated.
  Add("^([a-z_]+): ");
  Add("(G_[[:upper:][:digit:]_]+)");
  Add("[ @](llvm\\.[[:alnum:]_.]+|[[:alnum:]_]+cc |asm |byval)");
  return StringRef(Reason).rtrim().str();
}

} // namespace

/// Stands before the host's handler, to hear why LLVM's own passes give up.
class Remarks::Listener : public DiagnosticHandler {
public:
  Listener(Remarks &Owner, std::unique_ptr<DiagnosticHandler> OfHost)
      : Owner(Owner), OfHost(std::move(OfHost)) {}

  bool handleDiagnostics(const DiagnosticInfo &Info) override {
    OfHost->HasErrors |= Info.getSeverity() == DS_Error;
    const auto *Remark = dyn_cast<DiagnosticInfoOptimizationBase>(&Info);
    if (!Remark || !Remark->isMissed() ||
        !Remark->getPassName().starts_with(OfGlobalISel))
      return OfHost->handleDiagnostics(Info);
    if (Remark->getRemarkName().starts_with("GISelFailure")) {
      Owner.LlvmReason = reasonIn(*Remark);
      Owner.LlvmLocation = Remark->getLocation();
    }
    return !OfHost->isMissedOptRemarkEnabled(Remark->getPassName()) ||
           OfHost->handleDiagnostics(Info);
  }

  bool isMissedOptRemarkEnabled(StringRef Pass) const override {
    return Pass.starts_with(OfGlobalISel) ||
           OfHost->isMissedOptRemarkEnabled(Pass);
  }
  bool isPassedOptRemarkEnabled(StringRef Pass) const override {
    return OfHost->isPassedOptRemarkEnabled(Pass);
  }
  bool isAnalysisRemarkEnabled(StringRef Pass) const override {
    return OfHost->isAnalysisRemarkEnabled(Pass);
  }
  bool isAnyRemarkEnabled() const override {
    return OfHost->isAnyRemarkEnabled();
  }

  Remarks &Owner;
  std::unique_ptr<DiagnosticHandler> OfHost;
};

/// An optimization record that holds only gmir's remarks.
struct Remarks::Records {
  explicit Records(int Descriptor)
      : Stream(Descriptor, /*shouldClose=*/true),
        Serializer(cantFail(
            remarks::createRemarkSerializer(remarks::Format::YAML, Stream))) {}
  ~Records() { Serializer.releaseSerializer(); }

  raw_fd_ostream Stream;
  remarks::RemarkStreamer Serializer;
};

Remarks::Remarks() = default;
Remarks::~Remarks() = default;

void Remarks::open(Module &Loaded) {
  LLVMContext &Context = Loaded.getContext();
  if (!flags::Records.empty()) {
    // Compiles run side by side, so each module has a file of its own.
    int Descriptor = -1;
    SmallString<128> Path;
    std::error_code Fault = sys::fs::create_directories(flags::Records);
    if (!Fault)
      Fault = sys::fs::createUniqueFile(
          flags::Records + "/gmir-%%%%%%%%%%%%.opt.yaml", Descriptor, Path);
    if (Fault)
      Context.emitError("gmir: cannot write a record in `" + flags::Records +
                        "`: " + Fault.message());
    else
      File = std::make_unique<Records>(Descriptor);
  }
  if (!File && !Context.getLLVMRemarkStreamer() &&
      !Context.getDiagHandlerPtr()->isAnyRemarkEnabled(PassName))
    return;
  IR = &Loaded;
  Context.setDiagnosticHandler(
      std::make_unique<Listener>(*this, Context.getDiagnosticHandler()),
      /*RespectFilters=*/true);
}

void Remarks::close() {
  File.reset();
  Told = nullptr;
  if (!IR)
    return;
  LLVMContext &Context = std::exchange(IR, nullptr)->getContext();
  const std::unique_ptr<DiagnosticHandler> Own = Context.getDiagnosticHandler();
  Context.setDiagnosticHandler(std::move(static_cast<Listener &>(*Own).OfHost),
                               /*RespectFilters=*/true);
}

/// A function may be given up before it has a block, and a remark needs one.
/// The function is thrown away anyway.
static void giveBlock(MachineFunction &MF) {
  if (MF.empty())
    MF.push_back(MF.CreateMachineBasicBlock());
}

void Remarks::refuse(MachineFunction &MF, StringRef Message,
                     const DiagnosticLocation &Location) {
  LLVMContext &Context = MF.getFunction().getContext();
  const GlobalISelAbortMode Mode = MF.getTarget().Options.GlobalISelAbort;
  // LLVM's own warning gives no reason.
  if (Mode == GlobalISelAbortMode::DisableWithDiag)
    Context.diagnose(DiagnosticInfoUnsupported(MF.getFunction(), Message,
                                               Location, DS_Warning));
  StringRef Reason = Message;
  Reason.consume_front("gmir: ");
  tellFallback(MF, Reason, Location);

  const bool IsFatal = Mode == GlobalISelAbortMode::Enable;
  const bool WasHeard =
      Context.getLLVMRemarkStreamer() ||
      Context.getDiagHandlerPtr()->isMissedOptRemarkEnabled(PassName);
  if (WasHeard && !IsFatal) {
    MF.getProperties().setFailedISel();
    return;
  }
  giveBlock(MF);
  // This is how LLVM's legalizer fails. A fatal error shows no location.
  MachineOptimizationRemarkEmitter Emitter(MF, nullptr);
  MachineOptimizationRemarkMissed Remark("gisel-legalize", "GISelFailure",
                                         Location, &MF.front());
  if (IsFatal && Location.isValid())
    Remark << Remark.getLocationStr() << ": ";
  Remark << Message;
  reportGISelFailure(MF, Emitter, Remark);
}

void Remarks::conclude(MachineFunction &MF) {
  const std::string Reason = std::exchange(LlvmReason, "");
  if (!IR || Told == &MF.getFunction())
    return;
  const DiagnosticLocation Start(MF.getFunction().getSubprogram());
  if (MF.getProperties().hasFailedISel()) {
    if (Reason.empty())
      return tellFallback(MF, "LLVM: no reason was given", Start);
    return tellFallback(MF, Reason,
                        LlvmLocation.isValid() ? LlvmLocation : Start);
  }
  MachineOptimizationRemark Remark(PassName, "Taken", Start, &MF.front());
  Remark << "gmir took " << ore::NV("Subject", MF.getName());
  emit(MF, Remark);
}

void Remarks::tellFallback(MachineFunction &MF, StringRef Message,
                           const DiagnosticLocation &Location) {
  if (!IR)
    return;
  Told = &MF.getFunction();
  giveBlock(MF);
  const StringRef Reason = Message.split('\n').first;
  MachineOptimizationRemarkMissed Remark(PassName, "NotTaken", Location,
                                         &MF.front());
  Remark << "gmir left " << ore::NV("Subject", MF.getName())
         << " to SelectionDAG: " << ore::NV("Reason", Reason);
  if (Reason != Message)
    Remark << Message.drop_front(Reason.size());
  emit(MF, Remark);
}

/// Firings are many, so a record gets them only beside `-gmir-limit`, which
/// counts them.
bool Remarks::wantsFirings() const {
  return IR && (IR->getContext().getDiagHandlerPtr()->isAnalysisRemarkEnabled(
                    PassName) ||
                flags::limit() >= 0);
}

void Remarks::tellFiring(MachineFunction &MF, StringRef Message,
                         const DiagnosticLocation &Location) {
  MachineOptimizationRemarkAnalysis Remark(PassName, "Fired", Location,
                                           &MF.front());
  Remark << ore::NV("Firing", Message);
  emit(MF, Remark);
}

void Remarks::tellHosted(MachineFunction &MF, StringRef Work,
                         const DiagnosticLocation &Location) {
  MachineOptimizationRemarkAnalysis Remark(PassName, "Hosted", Location,
                                           &MF.front());
  Remark << "left to LLVM's legalizer: " << ore::NV("Work", Work);
  emit(MF, Remark);
}

void Remarks::tellUnchecked(MachineFunction &MF, StringRef Message,
                            const DiagnosticLocation &Location) {
  const Function &Source = MF.getFunction();
  OptimizationRemarkAnalysis Remark(OptimizationRemarkAnalysis::AlwaysPrint,
                                    "Unchecked", Location, &Source.front());
  Remark << Message;
  Source.getContext().diagnose(Remark);
}

void Remarks::emit(MachineFunction &MF, DiagnosticInfoMIROptimization &Remark) {
  Remark << ore::setExtraArgs() << ore::NV("Module", IR->getSourceFileName());
  MF.getFunction().getContext().diagnose(Remark);
  if (!File)
    return;
  LLVMRemarkStreamer(File->Serializer).emit(Remark);
  // The compile may yet crash, which is when a search for a fault needs this.
  File->Stream.flush();
}
