// Says what became of each function, in LLVM's optimization remarks.

#ifndef GMIR_REMARKS_H
#define GMIR_REMARKS_H

#include "llvm/CodeGen/MachineOptimizationRemarkEmitter.h"

namespace gmir {

/// Serves one module at a time. A function gets one remark, passed or missed,
/// and on request one of analysis for each rule that fires.
class Remarks {
public:
  Remarks();
  ~Remarks();

  void open(llvm::Module &Loaded);
  void close();

  /// Fails the function, as `-global-isel-abort` directs. The first line of
  /// `Message` is the reason by which a summary groups functions.
  void refuse(llvm::MachineFunction &MF, llvm::StringRef Message,
              const llvm::DiagnosticLocation &Location);
  /// To be called once the selector has had its turn.
  void conclude(llvm::MachineFunction &MF);

  bool isHeard() const { return IR; }
  void tellHosted(llvm::MachineFunction &MF, llvm::StringRef Work,
                  const llvm::DiagnosticLocation &Location);
  bool wantsFirings() const;
  void tellFiring(llvm::MachineFunction &MF, llvm::StringRef Message,
                  const llvm::DiagnosticLocation &Location);
  /// Shown without a flag, as whoever validates has asked for it.
  static void tellUnchecked(llvm::MachineFunction &MF, llvm::StringRef Message,
                            const llvm::DiagnosticLocation &Location);

private:
  class Listener;
  struct Records;

  void tellFallback(llvm::MachineFunction &MF, llvm::StringRef Message,
                    const llvm::DiagnosticLocation &Location);
  void emit(llvm::MachineFunction &MF,
            llvm::DiagnosticInfoMIROptimization &Remark);

  /// Null unless somebody reads the remarks.
  llvm::Module *IR = nullptr;
  /// The file in the folder of `-gmir-records`.
  std::unique_ptr<Records> File;
  /// The last function whose fallback was told.
  const llvm::Function *Told = nullptr;
  /// Why one of LLVM's own passes gave up on the function in hand, and where.
  std::string LlvmReason;
  llvm::DiagnosticLocation LlvmLocation;
};

} // namespace gmir

#endif
