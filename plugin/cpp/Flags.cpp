#include "Flags.h"

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace gmir::flags {

static cl::OptionCategory Category("gmir options");

cl::opt<std::string>
    Passes("gmir-passes", cl::cat(Category), cl::value_desc("A,B"),
           cl::desc("The passes to run in the legalizer's place, or none"));
cl::opt<std::string>
    Rules("gmir-rules", cl::cat(Category), cl::value_desc("folder"),
          cl::desc("Read the rules from here, in place of the built-in ones"));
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

static std::optional<Regex> OnlyPattern;

static void compileOnly(const std::string &Text) {
  std::string Fault;
  if (!OnlyPattern.emplace(Text).isValid(Fault))
    reportFatalUsageError("gmir: `-gmir-only=" + Twine(Text) +
                          "` is no regular expression: " + Fault);
}

static cl::opt<std::string>
    Only("gmir-only", cl::cat(Category), cl::value_desc("regex"),
         cl::cb<void, const std::string &>(compileOnly),
         cl::desc("Take only the functions whose name matches"));

bool isWanted(StringRef Function) {
  return !OnlyPattern || OnlyPattern->match(Function);
}

} // namespace gmir::flags
