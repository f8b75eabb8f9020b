// For a translator that passes no integer of two words.

#ifndef GMIR_PAIRS_H
#define GMIR_PAIRS_H

#include "Draft.h"

namespace gmir {

/// Has each call pass such an integer as its two words, from a multiple of its
/// alignment on, and get one back as an array of them. A call with a float or
/// an aggregate stays, as those may not take words in turn.
void passPairsAsWords(Draft &Changes, llvm::Function &Source);

} // namespace gmir

#endif
