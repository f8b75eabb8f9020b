// What happens as a host loads the library.

#include "llvm-c/Core.h"
#include "llvm/Config/llvm-config.h"

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>

/// Runs before anything is registered. Loading this library brings in the LLVM
/// that it was built for, so a host with another would have two.
[[gnu::constructor(101)]] static void checkHostVersion() {
  void *OfHost = dlsym(RTLD_DEFAULT, "LLVMContextCreate");
  Dl_info Library;
  if (OfHost == reinterpret_cast<void *>(&LLVMContextCreate) ||
      !dladdr(OfHost, &Library))
    return;
  std::fprintf(stderr,
               "error: gmir's plugin was built for LLVM %s, and this program "
               "uses another LLVM (%s)\n",
               LLVM_VERSION_STRING, Library.dli_fname);
  std::_Exit(1);
}
