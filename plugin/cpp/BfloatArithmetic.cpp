// Arithmetic on `bfloat`, which is the upper half of a single.

#include "Bfloat.h"

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace gmir;

namespace {

constexpr unsigned SignBit = 0x8000;
constexpr unsigned SingleQuietBit = 0x400000;
constexpr unsigned SinglePrecision = 24;

/// How an operation is done.
enum class Method : uint8_t {
  Unknown,
  /// It has a method of `Expander` to itself.
  Special,
  /// In singles. The result needs no rounding.
  Exact,
  /// In singles. Those have more than twice the digits, so for a sum, product,
  /// quotient or root, their own rounding never shows.
  Rounded
};

Method methodOf(Intrinsic::ID Id) {
  switch (Id) {
  case Intrinsic::fabs:
  case Intrinsic::copysign:
  case Intrinsic::fma:
  case Intrinsic::fmuladd:
  case Intrinsic::frexp:
    return Method::Special;
  case Intrinsic::minnum:
  case Intrinsic::maxnum:
  case Intrinsic::minimum:
  case Intrinsic::maximum:
  case Intrinsic::minimumnum:
  case Intrinsic::maximumnum:
  case Intrinsic::canonicalize:
  case Intrinsic::floor:
  case Intrinsic::ceil:
  case Intrinsic::trunc:
  case Intrinsic::rint:
  case Intrinsic::nearbyint:
  case Intrinsic::round:
  case Intrinsic::roundeven:
  case Intrinsic::lrint:
  case Intrinsic::llrint:
  case Intrinsic::lround:
  case Intrinsic::llround:
  case Intrinsic::fptosi_sat:
  case Intrinsic::fptoui_sat:
  case Intrinsic::is_fpclass:
    return Method::Exact;
  case Intrinsic::sqrt:
  case Intrinsic::ldexp:
  case Intrinsic::exp:
  case Intrinsic::exp2:
  case Intrinsic::exp10:
  case Intrinsic::log:
  case Intrinsic::log2:
  case Intrinsic::log10:
  case Intrinsic::pow:
  case Intrinsic::powi:
  case Intrinsic::sin:
  case Intrinsic::cos:
  case Intrinsic::amdgcn_tanh:
    return Method::Rounded;
  default:
    return Method::Unknown;
  }
}

/// Builds what stands for one instruction.
class Expander {
public:
  Expander(IRBuilderBase &Builder, Instruction &Inst, bool RoundsPairs)
      : B(Builder), Inst(Inst), RoundsPairs(RoundsPairs) {
    if (isa<FPMathOperator>(Inst))
      Flags = Inst.getFastMathFlags();
  }

  Value *expand();

private:
  /// Where the exact result lies, seen from the single that it was rounded to.
  /// It matters only if that single lies midway between two `bfloat`s.
  struct Remainder {
    Value *IsZero;
    Value *IsOutward;
  };

  Value *intrinsic(IntrinsicInst &Call);
  Value *arithmetic(unsigned Opcode, Value *Left, Value *Right);
  Value *signOf(Value *Narrow);
  Value *fusedMultiplyAdd();
  Value *fractionAndExponent();
  Value *fromFloat(Value *Source);
  Value *fromInteger(Value *Source);

  Value *round(Value *Single);
  Value *roundPairs(Value *Single);
  Value *roundedBits(Value *Single, std::optional<Remainder> Rest);
  Value *keepingNaNs(Value *Single, Value *Rounded);

  Value *wide(unsigned Operand) {
    return bfloat::widen(B, Inst.getOperand(Operand));
  }
  Value *narrow(Value *Wide) { return bfloat::upperHalf(B, Wide); }
  Value *bits(Value *Float) {
    Type *Ty = Float->getType();
    return B.CreateBitCast(
        Float, Ty->getWithNewType(B.getIntNTy(Ty->getScalarSizeInBits())));
  }
  Value *magnitude(Value *Float) {
    return B.CreateUnaryIntrinsic(Intrinsic::fabs, Float);
  }
  Type *singles() { return Inst.getType()->getWithNewType(B.getFloatTy()); }

  IRBuilderBase &B;
  Instruction &Inst;
  const bool RoundsPairs;
  FastMathFlags Flags;
};

Value *Expander::expand() {
  using namespace PatternMatch;
  Value *Negated = nullptr;
  if (match(&Inst, m_FNeg(m_Value(Negated))))
    return B.CreateXor(bits(Negated), SignBit);
  Value *First = Inst.getOperand(0);
  switch (Inst.getOpcode()) {
  case Instruction::Call:
    return intrinsic(cast<IntrinsicInst>(Inst));
  case Instruction::FCmp: {
    Value *Left = wide(0);
    return B.CreateFCmpFMF(cast<FCmpInst>(Inst).getPredicate(), Left, wide(1),
                           Flags);
  }
  case Instruction::FPExt:
  case Instruction::FPToSI:
  case Instruction::FPToUI:
    return B.CreateCast(cast<CastInst>(Inst).getOpcode(), wide(0),
                        Inst.getType());
  case Instruction::FPTrunc:
    return fromFloat(First);
  case Instruction::SIToFP:
  case Instruction::UIToFP:
    return fromInteger(First);
  default:
    return arithmetic(Inst.getOpcode(), First, Inst.getOperand(1));
  }
}

Value *Expander::intrinsic(IntrinsicInst &Call) {
  Value *First = Call.getArgOperand(0);
  const Intrinsic::ID Id = Call.getIntrinsicID();
  switch (Id) {
  case Intrinsic::fabs:
    return B.CreateAnd(bits(First), SignBit - 1);
  case Intrinsic::copysign: {
    Value *Sign = signOf(Call.getArgOperand(1));
    return B.CreateOr(B.CreateAnd(bits(First), SignBit - 1), Sign);
  }
  case Intrinsic::fma:
    return fusedMultiplyAdd();
  case Intrinsic::fmuladd:
    return arithmetic(
        Instruction::FAdd,
        arithmetic(Instruction::FMul, First, Call.getArgOperand(1)),
        Call.getArgOperand(2));
  case Intrinsic::frexp:
    return fractionAndExponent();
  default:
    break;
  }
  SmallVector<Value *> Arguments;
  for (Value *Each : Call.args())
    Arguments.push_back(bfloat::isIn(Each->getType()) ? bfloat::widen(B, Each)
                                                      : Each);
  if (!bfloat::isIn(Call.getType()))
    return B.CreateIntrinsic(Call.getType(), Id, Arguments);
  Value *Result = B.CreateIntrinsic(singles(), Id, Arguments, Flags);
  return methodOf(Id) == Method::Exact ? narrow(Result) : round(Result);
}

Value *Expander::arithmetic(unsigned Opcode, Value *Left, Value *Right) {
  Left = bfloat::widen(B, Left);
  Right = bfloat::widen(B, Right);
  Value *Result = B.CreateBinOpFMF(static_cast<Instruction::BinaryOps>(Opcode),
                                   Left, Right, Flags);
  if (RoundsPairs || Opcode == Instruction::FDiv || Opcode == Instruction::FRem)
    return round(Result);
  // A NaN here is the default one or an operand's. Its lower half is zero, so
  // rounding leaves it alone.
  return narrow(roundedBits(Result, std::nullopt));
}

/// Rounding keeps the sign, so it need not be done for that.
Value *Expander::signOf(Value *Narrow) {
  const auto *Rounded = dyn_cast<FPTruncInst>(Narrow);
  Value *Bits = bits(Rounded ? Rounded->getOperand(0) : Narrow);
  if (Rounded)
    Bits = B.CreateTrunc(
        B.CreateLShr(Bits, Bits->getType()->getScalarSizeInBits() - 16),
        Narrow->getType()->getWithNewType(B.getInt16Ty()));
  return B.CreateAnd(Bits, SignBit);
}

/// Knuth's two-sum gives the error of `a * b + c`, as the product is exact.
Value *Expander::fusedMultiplyAdd() {
  Value *Left = wide(0);
  Value *Right = wide(1);
  Value *Addend = wide(2);
  auto ProductPlus = [&](Value *Term) {
    return B.CreateFMA(Left, Right, Term);
  };
  Value *Sum = ProductPlus(Addend);
  Value *MinusAddendsShare = ProductPlus(B.CreateFNeg(Sum));
  Value *ProductsShare = B.CreateFAdd(Sum, MinusAddendsShare);
  Value *ProductsError = ProductPlus(B.CreateFNeg(ProductsShare));
  Value *Error =
      B.CreateFAdd(ProductsError, B.CreateFAdd(Addend, MinusAddendsShare));

  // A share overflows only where the terms cancel, and then the sum is exact.
  Value *IsZero = B.createIsFPClass(Error, fcZero | fcInf | fcNan);
  Value *SumBits = bits(Sum);
  Value *IsOutward = B.CreateIsNotNeg(B.CreateXor(SumBits, bits(Error)));
  // A NaN needs no care, as in `arithmetic`.
  return narrow(roundedBits(Sum, Remainder{IsZero, IsOutward}));
}

Value *Expander::fractionAndExponent() {
  Value *Source = wide(0);
  Value *Both = B.CreateIntrinsic(
      Intrinsic::frexp,
      {Source->getType(), Inst.getType()->getStructElementType(1)}, {Source});
  Value *Result = B.CreateInsertValue(PoisonValue::get(Inst.getType()),
                                      narrow(B.CreateExtractValue(Both, 0)), 0);
  return B.CreateInsertValue(Result, B.CreateExtractValue(Both, 1), 1);
}

Value *Expander::fromFloat(Value *Source) {
  if (Source->getType() == singles())
    return round(Source);
  Value *Single = B.CreateFPTrunc(Source, singles());
  Value *Back = magnitude(B.CreateFPExt(Single, Source->getType()));
  Value *Exact = magnitude(Source);
  const Remainder Rest{B.CreateFCmpOEQ(Exact, Back),
                       B.CreateFCmpOGT(Exact, Back)};
  return narrow(keepingNaNs(Single, roundedBits(Single, Rest)));
}

Value *Expander::fromInteger(Value *Source) {
  Value *Single =
      B.CreateCast(cast<CastInst>(Inst).getOpcode(), Source, singles());
  const unsigned Width = Source->getType()->getScalarSizeInBits();
  if (Width <= APFloat::semanticsPrecision(APFloat::BFloat()))
    return narrow(Single);
  if (Width <= SinglePrecision)
    return RoundsPairs ? roundPairs(Single)
                       : narrow(roundedBits(Single, std::nullopt));
  Value *Exact =
      isa<UIToFPInst>(Inst)
          ? Source
          : B.CreateBinaryIntrinsic(Intrinsic::abs, Source,
                                    /*IsMinimumPoison=*/B.getFalse());
  // Only a power of two may be out of range, and that is no midpoint.
  Value *Back =
      B.CreateFreeze(B.CreateFPToUI(magnitude(Single), Source->getType()));
  const Remainder Rest{B.CreateICmpEQ(Exact, Back),
                       B.CreateICmpUGT(Exact, Back)};
  return narrow(roundedBits(Single, Rest));
}

Value *Expander::round(Value *Single) {
  if (RoundsPairs)
    return roundPairs(Single);
  return narrow(keepingNaNs(Single, roundedBits(Single, std::nullopt)));
}

/// Only NVIDIA's intrinsic says this. The rules give the instruction for it.
Value *Expander::roundPairs(Value *Single) {
  auto Pair = [&](Value *Low, Value *High) {
    return B.CreateIntrinsic(Intrinsic::nvvm_ff2bf16x2_rn, {High, Low});
  };
  Value *Unused = PoisonValue::get(B.getFloatTy());
  const auto *Vector = dyn_cast<FixedVectorType>(Single->getType());
  if (!Vector)
    return B.CreateExtractElement(Pair(Single, Unused), uint64_t{0});

  const unsigned Lanes = Vector->getNumElements();
  Value *Result = PoisonValue::get(Vector->getWithNewType(B.getBFloatTy()));
  for (unsigned Lane = 0; Lane < Lanes; Lane += 2) {
    const bool HasHigh = Lane + 1 < Lanes;
    Value *Low = B.CreateExtractElement(Single, Lane);
    Value *Both =
        Pair(Low, HasHigh ? B.CreateExtractElement(Single, Lane + 1) : Unused);
    for (unsigned Half = 0; Half < (HasHigh ? 2 : 1); ++Half)
      Result = B.CreateInsertElement(Result, B.CreateExtractElement(Both, Half),
                                     Lane + Half);
  }
  return Result;
}

/// A word whose upper half is the nearest `bfloat`. Adding 0x7fff carries from
/// above the midpoint, and one more from the midpoint itself.
Value *Expander::roundedBits(Value *Single, std::optional<Remainder> Rest) {
  Value *Bits = bits(Single);
  Type *Words = Bits->getType();
  Value *TieGoesOutward = B.CreateAnd(B.CreateLShr(Bits, 16), 1);
  if (Rest)
    TieGoesOutward = B.CreateSelect(Rest->IsZero, TieGoesOutward,
                                    B.CreateZExt(Rest->IsOutward, Words));
  return B.CreateAdd(B.CreateAdd(Bits, TieGoesOutward),
                     ConstantInt::get(Words, 0x7fff));
}

/// Rounding could make an infinity or a zero of a NaN.
Value *Expander::keepingNaNs(Value *Single, Value *Rounded) {
  if (Flags.noNaNs())
    return Rounded;
  Value *IsNaN = B.CreateFCmpUNO(Single, Single);
  return B.CreateSelect(IsNaN, B.CreateOr(bits(Single), SingleQuietBit),
                        Rounded);
}

} // namespace

bool bfloat::isArithmetic(const Instruction &Inst) {
  if (const auto *Call = dyn_cast<IntrinsicInst>(&Inst))
    return methodOf(Call->getIntrinsicID()) != Method::Unknown;
  return isa<UnaryOperator, BinaryOperator, FCmpInst, CastInst>(Inst) &&
         !isa<BitCastInst>(Inst);
}

void bfloat::computeInSingles(Draft &Changes, Instruction &Inst,
                              bool RoundsPairs) {
  Changes.Builder.SetInsertPoint(&Inst);
  Changes.replace(Inst, Expander(Changes.Builder, Inst, RoundsPairs).expand());
}

Value *bfloat::widen(IRBuilderBase &Builder, Value *Narrow) {
  const Type *Ty = Narrow->getType();
  Value *Bits =
      Builder.CreateBitCast(Narrow, Ty->getWithNewType(Builder.getInt16Ty()));
  Bits = Builder.CreateZExt(Bits, Ty->getWithNewType(Builder.getInt32Ty()));
  return Builder.CreateBitCast(Builder.CreateShl(Bits, 16),
                               Ty->getWithNewType(Builder.getFloatTy()));
}

Value *bfloat::upperHalf(IRBuilderBase &Builder, Value *Wide) {
  const Type *Ty = Wide->getType();
  Value *Bits =
      Builder.CreateBitCast(Wide, Ty->getWithNewType(Builder.getInt32Ty()));
  Bits = Builder.CreateTrunc(Builder.CreateLShr(Bits, 16),
                             Ty->getWithNewType(Builder.getInt16Ty()));
  return Builder.CreateBitCast(Bits, Ty->getWithNewType(Builder.getBFloatTy()));
}
