#include "Takeover.h"

#include "llvm/PassInfo.h"

using namespace llvm;
using namespace gmir;

namespace {

// `TargetPassConfig` can disable only passes that are added by their id, and
// GlobalISel's are not. Its pointer to the manager is private, but an explicit
// instantiation may name a private member.
using ManagerField = PassManagerBase *TargetPassConfig::*;
ManagerField managerField();

template <ManagerField Field> struct Reveal {
  friend ManagerField managerField() { return Field; }
};
template struct Reveal<&TargetPassConfig::PM>;

} // namespace

Takeover::Takeover(TargetPassConfig &Config, Filter Choose)
    : Manager(*std::exchange(Config.*managerField(), this)),
      Choose(std::move(Choose)) {}

void Takeover::add(Pass *Offered) {
  const PassInfo *Info = Pass::lookupPassInfo(Offered->getPassID());
  Pass *Chosen = Choose(Offered, Info ? Info->getPassArgument() : "");
  if (Chosen != Offered)
    delete Offered;
  if (Chosen)
    Manager.add(Chosen);
}
