#include "Flags.h"

#include "llvm/IR/Module.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/StringSaver.h"

#include <cstdlib>
#include <mutex>

using namespace llvm;

namespace gmir::flags {

static cl::OptionCategory Category("gmir options");

cl::opt<std::string>
    Passes("gmir-passes", cl::cat(Category), cl::value_desc("A,B"),
           cl::desc("The passes to run in the legalizer's place, or none"));
cl::opt<std::string>
    Rules("gmir-rules", cl::cat(Category), cl::value_desc("folder"),
          cl::desc("Read the rules from here, in place of the built-in ones"));
cl::opt<std::string>
    AddRules("gmir-add-rules", cl::cat(Category), cl::value_desc("folder"),
             cl::desc("Add these rules, which are tried before the others"));
cl::opt<std::string>
    Records("gmir-records", cl::cat(Category), cl::value_desc("folder"),
            cl::desc("Save gmir's remarks here, for `gmir summary`"));
cl::opt<bool> Validate("gmir-validate", cl::cat(Category),
                       cl::desc("Validate each function that gmir changed"));
cl::list<std::string>
    ValidateLlvm("gmir-validate-llvm", cl::cat(Category), cl::CommaSeparated,
                 cl::value_desc("A,B"),
                 cl::desc("Validate these passes of LLVM's own"));
cl::opt<bool> Explain("gmir-explain", cl::cat(Category),
                      cl::desc("Print gmir's decisions on standard error"));
cl::list<std::string>
    Disable("gmir-disable", cl::cat(Category), cl::CommaSeparated,
            cl::value_desc("A,B"),
            cl::desc("Turn these combiner rules, passes or stages off"));

static cl::opt<unsigned>
    Limit("gmir-limit", cl::cat(Category), cl::value_desc("N"),
          cl::desc("Make only the first N optional rewrites of each module"));

int64_t limit() {
  return Limit.getNumOccurrences() ? static_cast<int64_t>(Limit) : -1;
}

namespace {

/// A flag that holds a regular expression. Without the flag, all matches.
class Filter {
public:
  Filter(StringRef Name, StringRef Help)
      : Flag(Name, cl::cat(Category), cl::value_desc("regex"), cl::desc(Help)) {
    Flag.setCallback([this](const std::string &Text) {
      std::string Fault;
      if (!Pattern.emplace(Text).isValid(Fault))
        reportFatalUsageError("gmir: `-" + Flag.ArgStr + "=" + Text +
                              "` has no regular expression: " + Fault);
    });
  }

  bool passes(StringRef Text) const { return !Pattern || Pattern->match(Text); }

private:
  cl::opt<std::string> Flag;
  std::optional<Regex> Pattern;
};

Filter Only("gmir-only", "Take only the functions whose name matches");
Filter OnlyIn("gmir-only-in",
              "Take only the modules whose source file matches");

} // namespace

bool isWanted(const Function &IR) {
  return Only.passes(IR.getName()) &&
         OnlyIn.passes(IR.getParent()->getSourceFileName());
}

void readEnvironment() {
  static std::once_flag Once;
  std::call_once(Once, [] {
    BumpPtrAllocator Arena;
    StringSaver Saver(Arena);
    SmallVector<const char *> Words;
    cl::TokenizeGNUCommandLine(std::getenv("GMIR_FLAGS"), Saver, Words);
    for (const StringRef Word : Words) {
      const auto [Name, Value] = Word.ltrim('-').split('=');
      cl::Option *Flag = cl::getRegisteredOptions().lookup(Name);
      if (!Flag || cl::ProvidePositionalOption(Flag, Value, 0))
        reportFatalUsageError("gmir: `GMIR_FLAGS` has the faulty flag `" +
                              Word + "`");
    }
  });
}

} // namespace gmir::flags
