#ifndef GMIR_LINKING_H
#define GMIR_LINKING_H

namespace llvm {
class Module;
} // namespace llvm

namespace gmir {

/// Deletes the warning that bitcode carries for a linker without the plugin.
/// Tells whether there was one.
bool removeLinkReminder(llvm::Module &IR);

} // namespace gmir

#endif
