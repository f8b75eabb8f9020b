// Holds a target instruction against LLVM's description of it.

#ifndef GMIR_FAULTS_H
#define GMIR_FAULTS_H

#include "llvm/CodeGen/MachineFunction.h"

#include <memory>
#include <string>

namespace llvm {
class MCCodeEmitter;
class MCDisassembler;
} // namespace llvm

namespace gmir {

/// Each method returns what is wrong, or nothing. One serves one function.
class FaultFinder {
public:
  explicit FaultFinder(const llvm::MachineFunction &MF);
  ~FaultFinder();

  /// The number of its operands, their kinds, and the classes of registers.
  std::string inShape(const llvm::MachineInstr &Inst) const;
  /// That, and the values of its operands. It must stand in a block.
  std::string inAll(const llvm::MachineInstr &Inst);
  /// The first fault in the instructions at these rising places in the
  /// function. `Index` is then that of its place.
  std::string atPlaces(llvm::ArrayRef<uint32_t> Places, size_t &Index);

private:
  std::string inOperand(const llvm::MachineInstr &Inst, unsigned Place) const;
  std::string inEncoding(const llvm::MachineInstr &Inst);

  const llvm::MachineFunction &MF;
  const llvm::TargetInstrInfo &TII;
  const llvm::TargetRegisterInfo &TRI;
  /// Both are made on first use, and a target may lack either.
  std::unique_ptr<llvm::MCCodeEmitter> Encoder;
  std::unique_ptr<llvm::MCDisassembler> Decoder;
};

} // namespace gmir

#endif
