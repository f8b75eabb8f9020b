#include "GenericPasses.h"

#include "llvm/Pass.h"

using namespace llvm;

bool gmir::isGenericPass(StringRef Name) {
  static constexpr StringLiteral Words[] = {
      "irtranslator", "legalizer", "localizer",   "loadstore-opt",
      "regbank",      "reg-bank",  "global-isel", "gmir-run"};
  // LLVM's own search builds a table for each word.
  auto IsInName = [&](std::string_view Word) {
    return std::string_view(Name).find(Word) != std::string_view::npos;
  };
  // The one of that name comes long after the selector.
  return Name != "si-memory-legalizer" && any_of(Words, IsInName);
}

ArrayRef<const PassInfo *> gmir::genericPasses() {
  struct Collector : PassRegistrationListener {
    std::vector<const PassInfo *> Found;
    Collector() { enumeratePasses(); }
    void passEnumerate(const PassInfo *Pass) override {
      if (isGenericPass(Pass->getPassArgument()))
        Found.push_back(Pass);
    }
  };
  static const Collector All;
  return All.Found;
}

gmir::PassSet gmir::passSetOf(StringRef Name) {
  for (auto [Place, Pass] : enumerate(genericPasses()))
    if (Pass->getPassArgument() == Name)
      return PassSet(1) << Place;
  return 0;
}
