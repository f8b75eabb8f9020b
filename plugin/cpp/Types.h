// LLVM's types beside gmir's, which are packed in one word. `src/bridge.rs`
// asserts the same layout.

#ifndef GMIR_TYPES_H
#define GMIR_TYPES_H

#include "Bridge.h"

#include "llvm/CodeGenTypes/LowLevelType.h"

namespace gmir::types {

/// The width of a lane comes first. Only a vector has a count of lanes.
constexpr uint64_t Field = (1 << 19) - 1;
constexpr unsigned LanesAt = 19;
constexpr unsigned SpaceAt = 38;
constexpr uint64_t Spaces = (1 << 24) - 1;
constexpr uint64_t Pointer = uint64_t{1} << 62;
constexpr uint64_t Scalable = uint64_t{1} << 63;
constexpr uint64_t Token = Scalable;

/// A number that does not fit its field fills it, which is past gmir's limit.
inline bridge::Type pack(llvm::LLT Ty) {
  if (!Ty.isValid())
    return 0;
  if (Ty == llvm::LLT::token())
    return Token;
  uint64_t Packed = std::min<uint64_t>(Ty.getScalarSizeInBits(), Field);
  if (Ty.isPointerOrPointerVector())
    Packed |= Pointer | uint64_t{Ty.getAddressSpace()} << SpaceAt;
  if (!Ty.isVector())
    return Packed;
  const uint64_t Lanes = Ty.getElementCount().getKnownMinValue();
  Packed |= std::min(Lanes, Field) << LanesAt;
  return Ty.isScalable() ? Packed | Scalable : Packed;
}

inline llvm::LLT unpack(bridge::Type Packed) {
  if (!Packed)
    return llvm::LLT();
  if (Packed == Token)
    return llvm::LLT::token();
  const unsigned Bits = Packed & Field;
  const llvm::LLT Lane =
      Packed & Pointer ? llvm::LLT::pointer(Packed >> SpaceAt & Spaces, Bits)
                       : llvm::LLT::scalar(Bits);
  const unsigned Lanes = Packed >> LanesAt & Field;
  if (!Lanes)
    return Lane;
  return llvm::LLT::vector(llvm::ElementCount::get(Lanes, Packed & Scalable),
                           Lane);
}

} // namespace gmir::types

#endif
