// What link-time optimization needs. There, code is made by the linker, so that
// is where the plugin must be loaded.

#include "Linking.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace {

constexpr StringLiteral ReminderName = "__gmir_link_reminder";

/// A linker without the plugin runs nothing of gmir's, and so could not say
/// that gmir is missing. So bitcode carries a function whose assembly is a
/// warning. The linker keeps one copy, and the plugin, if it is there, deletes
/// that.
struct AddReminder : PassInfoMixin<AddReminder> {
  static StringRef name() { return "gmir-link-reminder"; }
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &IR, ModuleAnalysisManager &) {
    const Triple &Target = IR.getTargetTriple();
    // Other targets may have no assembler that knows the directive.
    const bool HasAssembler = Target.isOSBinFormatELF() && !Target.isNVPTX();
    if (!HasAssembler || IR.getFunction(ReminderName))
      return PreservedAnalyses::all();
    LLVMContext &Context = IR.getContext();
    FunctionType *Plain = FunctionType::get(Type::getVoidTy(Context), false);
    Function *Reminder = Function::Create(
        Plain, GlobalValue::LinkOnceODRLinkage, ReminderName, IR);
    Reminder->setVisibility(GlobalValue::HiddenVisibility);
    Reminder->setComdat(IR.getOrInsertComdat(ReminderName));
    Reminder->setDoesNotThrow();
    IRBuilder<> Builder(BasicBlock::Create(Context, "", Reminder));
    Builder.CreateCall(InlineAsm::get(
        Plain,
        ".warning \"gmir did not run: with link-time optimization, the link "
        "needs the flags of `gmir plugin` too\"",
        "", /*hasSideEffects=*/true));
    Builder.CreateRetVoid();
    appendToCompilerUsed(IR, Reminder);
    return PreservedAnalyses::none();
  }
};

} // namespace

bool gmir::removeLinkReminder(Module &IR) {
  Function *Reminder = IR.getFunction(ReminderName);
  if (!Reminder)
    return false;
  removeFromUsedLists(IR,
                      [&](const Constant *Used) { return Used == Reminder; });
  Reminder->removeDeadConstantUsers();
  Reminder->eraseFromParent();
  return true;
}

extern "C" void gmir_register_ir_passes(PassBuilder &Builder) {
  Builder.registerOptimizerLastEPCallback([](ModulePassManager &Passes,
                                             OptimizationLevel,
                                             ThinOrFullLTOPhase Phase) {
    if (Phase == ThinOrFullLTOPhase::ThinLTOPreLink ||
        Phase == ThinOrFullLTOPhase::FullLTOPreLink)
      Passes.addPass(AddReminder());
  });
}

/// GNU's linkers hand a plugin its flags in a list of these.
struct LinkerTag {
  enum : int { End = 0, Option = 4 } Kind;
  const char *Text;
};

/// Their `LLVMgold.so` shares its LLVM with this library, and so these flags.
extern "C" bool gmir_take_linker_flags(const LinkerTag *Tags) {
  std::vector<const char *> Flags{"gmir"};
  for (; Tags->Kind != LinkerTag::End; ++Tags)
    // `-load` is for lld, which gets the same list.
    if (Tags->Kind == LinkerTag::Option &&
        !StringRef(Tags->Text).starts_with("-load="))
      Flags.push_back(Tags->Text);
  return cl::ParseCommandLineOptions(static_cast<int>(Flags.size()),
                                     Flags.data(), "", &errs());
}
