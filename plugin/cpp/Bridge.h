// The records that cross between LLVM and gmir. `src/bridge.rs` declares the
// same ones, and says what each field means. Both sides assert their sizes.

#ifndef GMIR_BRIDGE_H
#define GMIR_BRIDGE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <type_traits>
#include <vector>

namespace gmir::bridge {

template <typename T> struct Span {
  const T *Data = nullptr;
  size_t Size = 0;

  Span() = default;
  Span(const std::vector<T> &Items) : Data(Items.data()), Size(Items.size()) {}
  Span(const llvm::SmallVector<T, 0> &Items)
      : Data(Items.data()), Size(Items.size()) {}
  operator llvm::ArrayRef<T>() const { return {Data, Size}; }
  const T *begin() const { return Data; }
  const T *end() const { return Data + Size; }
  const T &operator[](size_t Index) const { return Data[Index]; }
};

struct Str {
  const char *Data = nullptr;
  size_t Size = 0;

  Str() = default;
  Str(llvm::StringRef Text) : Data(Text.data()), Size(Text.size()) {}
  llvm::StringRef ref() const { return {Data, Size}; }
};

struct Range {
  uint32_t Start, End;

  template <typename T> llvm::ArrayRef<T> of(Span<T> Pool) const {
    return {Pool.Data + Start, Pool.Data + End};
  }
};

constexpr uint32_t None = UINT32_MAX;

/// See `Types.h`.
using Type = uint64_t;

struct Reg {
  uint32_t Id, Class;
  Type Ty;
};

/// The variants of gmir's `Operand`, each with the fields that hold its own.
enum class OperandKind : uint8_t {
  Virtual,          // Number, and its marks in Second
  Physical,         // The name Number, and its marks in Second
  Imm,              // Value
  Int,              // Value, in Number bits
  WideInt,          // Number bits, in the words from Second
  Float,            // The bits Value, in the format Small
  WideFloat,        // The words from Number, in the format Small
  Predicate,        // Small
  Block,            // Number
  Intrinsic,        // The name Number
  Mask,             // Second lanes from Number
  Symbol,           // The index Number
  RegisterMask,     // The name Number
  SubregisterIndex, // The name Number
  Metadata,         // The handle Number
  Expression,       // Second bits of a variable from Number, or all if 0
  Given             // The handle Number
};

/// The bits of gmir's `Marks`. A result is a definition by its place, and has
/// no mark for that.
enum Mark : uint16_t {
  Implicit = 1 << 0,
  ImplicitDef = 1 << 1,
  Def = 1 << 2,
  Internal = 1 << 3,
  Dead = 1 << 4,
  Killed = 1 << 5,
  Undef = 1 << 6,
  EarlyClobber = 1 << 7
};

/// Above those bits stand a byte for the result that the register is tied to,
/// and the rest for its place in `Subregisters`. Both count from 1.
constexpr unsigned TieShift = 11, SubregisterShift = 19;

/// gmir numbers the predicates of integers on from those of floats.
constexpr unsigned FirstIntegerPredicate = 16;

struct Operand {
  OperandKind Kind;
  uint8_t Small;
  uint32_t Number;
  union {
    int64_t Value;
    uint32_t Second;
  };
};

enum class SymbolKind : uint8_t {
  Global,
  External,
  BlockAddress,
  Label,
  Constant,
  JumpTable,
  Stack,
  FixedStack
};

struct Symbol {
  SymbolKind Kind;
  uint32_t Id, PlainName, Flags;
  int64_t Offset;
};

enum class BaseKind : uint8_t {
  None,
  Handle,
  CallStack,
  Got,
  JumpTable,
  ConstantPool,
  Stack,
  FixedStack
};

struct Mem {
  uint32_t Given;
  uint16_t Flags;
  uint8_t Ordering, FailureOrdering;
  Type Ty;
  BaseKind Base;
  uint32_t BaseId, Space, Scope, TargetFlags, Aliasing, RangeNode;
  int64_t Offset;
  uint64_t BaseAlign;
};

struct Inst {
  uint32_t Name, Flags, DefCount;
  Range Operands, Mems;
  bool IsBundled;
};

struct Step {
  uint32_t Kept, Origin;
  Inst Made;
};

struct Replacement {
  uint32_t Inst, Index;
  Operand New;
};

struct Successor {
  uint32_t Block, Probability;
};

struct Block {
  uint32_t Id;
  bool IsLandingPad, IsInlineAsmTarget, HasNewSuccessors;
  Range Insts, Successors, LiveIns;
};

struct LiveIn {
  uint32_t Physical, Reg;
};

struct Object {
  uint64_t Size, Align;
  int64_t Offset;
  bool IsVariableSized;
};

struct Constant {
  Type Ty;
  Range Words;
  uint64_t Align;
};

struct Frame {
  bool HasCalls, AdjustsStack, HasOpaqueStackAdjustment, IsFrameAddressTaken,
      IsReturnAddressTaken;
  uint64_t MaxCallFrameSize, MaxAlign;
};

struct Function {
  Span<Block> Blocks;
  Span<Operand> Operands;
  Span<Symbol> Symbols;
  Span<Mem> Mems;
  Span<Successor> Successors;
  Span<LiveIn> LiveIns;
  Span<uint32_t> BlockLiveIns;
  Span<uint64_t> Words;
  Span<int32_t> Lanes;
  Span<uint32_t> Subregisters;
  Span<Object> Objects, FixedObjects;
  Span<Constant> Constants;
  Span<Range> JumpTables;
  Span<uint32_t> JumpTargets;
  uint32_t JumpTableKind;
  Frame FrameInfo;
};

struct Edit {
  Function Body;
  Span<Reg> Regs;
  Span<Step> Steps;
  Span<Replacement> Replacements;
};

struct Pair {
  Str Key, Value;
};

struct Global {
  Str Linkage, Section, CodeModel;
  uint64_t Size, Align, AbsoluteAddress;
  uint32_t Name, Space;
  uint8_t Visibility, TlsModel;
  bool HasAbsoluteAddress, IsDsoLocal, IsFunction, IsDeclaration, IsConstant,
      IsAlias, IsIfunc, IsAbsolute, IsVariadic;
};

struct Node {
  uint32_t Handle;
  Range Integers;
  Str Kind, String;
};

struct Input {
  Function Body;
  Span<Reg> Regs;
  Span<Inst> Insts;
  Str Name, CallingConvention;
  Span<Pair> Attributes;
  uintptr_t AttributesKey;
  Span<Global> Globals;
  Span<Node> Nodes;
  bool IsVariadic, TracksLiveness, IsLegalized, CallsSetjmp;
};

struct ModuleFlag {
  Str Name;
  int64_t Value;
};

struct Options {
  Str Triple, DataLayout, Passes, Rules, AddedRules, Disabled;
  int64_t Limit;
  Str Abi;
  Span<ModuleFlag> Flags;
  uint8_t CodeModel;
  bool Optimizes, IsPic, EmulatesTls, Validates, Explains, IsWatched,
      TellsFirings, CountsFirings, TellsHosted;
};

enum class Need : uint8_t {
  Convention,
  Attribute,
  ArgumentAttribute,
  Argument,
  StackArgument,
  VariadicArgument,
  Result,
  Member,
  Bundle,
  Operation,
  Intrinsic,
  Constraint,
  ModuleFlag,
  CodeModel,
  Option,
  Feature,
  Vector
};

struct Question {
  Str Cpu, Features, Name;
  Need Sort;
};

struct Answer {
  Str Refusal, Without;
};

enum class Severity : uint8_t {
  Warning,
  Error,
  Refusal,
  Firing,
  Unchecked,
  Hosted,
  WrongRule
};

struct Host {
  void *Context;
  void (*Report)(void *, Severity, Str Message, uint32_t Inst);
  Str (*Apply)(void *, const Edit *);
  void (*HandOver)(void *, uint32_t Inst);
  Str (*PrintModule)(void *);
  Span<Pair> (*TargetInfo)(void *);
  bool (*AllowsPass)(void *, Str Pass);
  bool (*PrintsAfter)(void *, Str Pass);
  Str (*FindFault)(void *, Span<uint32_t> Places, size_t *Index);
};

enum class Outcome : uint8_t { Legal, Selectable, LeftToLlvm, Refused, Again };

static_assert(sizeof(Reg) == 16 && sizeof(Operand) == 16 &&
              sizeof(Symbol) == 24 && sizeof(Mem) == 64 && sizeof(Inst) == 32 &&
              sizeof(Step) == 40 && sizeof(Replacement) == 24 &&
              sizeof(Block) == 32 && sizeof(Function) == 272 &&
              sizeof(Edit) == 320 && sizeof(Global) == 96 &&
              sizeof(Node) == 48 && sizeof(Input) == 400 &&
              sizeof(Options) == 152 && sizeof(Question) == 56 &&
              sizeof(Answer) == 32);

struct Plan;
struct Session;

// A `Str` has constructors, but is copied as plain bytes, so it is returned as
// a C struct is.
static_assert(std::is_trivially_copyable_v<Answer>);
// NOLINTBEGIN(clang-diagnostic-return-type-c-linkage)
extern "C" {
Plan *gmir_plan(const Options *);
bool gmir_reaches_selector(const Plan *);
void gmir_drop_plan(Plan *);
Session *gmir_open(Plan *, const Options *, const Host *);
void gmir_close(Session *);
Answer gmir_admit(Session *, const Question *);
Outcome gmir_run(Session *, const Input *, const Host *, bool MayHandOver);
void gmir_free_storage(Session *);
void gmir_observe(Session *, const Input *, const Host *, Str FinishedPass);
void gmir_print_tally();
void gmir_print_statistics();
uint32_t gmir_name(Str Spelling);
Str gmir_spell(uint32_t Name);
}
// NOLINTEND(clang-diagnostic-return-type-c-linkage)

} // namespace gmir::bridge

#endif
