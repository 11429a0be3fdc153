// A SPIR-V module as lists of instructions, for passes that rewrite glslang's output.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace hekla::gpu::spirv {

using Id = uint32_t;

// The opcodes that passes name. glslang's own header for them differs between its versions.
enum class Op : uint16_t {
  Undef = 1,
  Name = 5,
  String = 7,
  ExtInstImport = 11,
  ExtInst = 12,
  EntryPoint = 15,
  ExecutionMode = 16,
  Capability = 17,
  TypeVoid = 19,
  TypeBool = 20,
  TypeInt = 21,
  TypeFloat = 22,
  TypeVector = 23,
  TypeArray = 28,
  TypeRuntimeArray = 29,
  TypeStruct = 30,
  TypePointer = 32,
  TypeFunction = 33,
  TypeForwardPointer = 39,
  Constant = 43,
  SpecConstantOp = 52,
  Function = 54,
  FunctionParameter = 55,
  FunctionCall = 57,
  Variable = 59,
  Load = 61,
  Store = 62,
  Decorate = 71,
  VectorExtractDynamic = 77,
  VectorInsertDynamic = 78,
  VectorShuffle = 79,
  CompositeConstruct = 80,
  CompositeExtract = 81,
  CompositeInsert = 82,
  CopyObject = 83,
  Bitcast = 124,
  FAdd = 129,
  FSub = 131,
  FMul = 133,
  FDiv = 136,
  VectorTimesScalar = 142,
  Select = 169,
  Phi = 245,
  LoopMerge = 246,
  SelectionMerge = 247,
  Label = 248,
  Switch = 251,
  ReturnValue = 254,
  GroupNonUniformElect = 333,
  GroupNonUniformBroadcast = 337,
  GroupNonUniformBroadcastFirst = 338,
  GroupNonUniformBallotBitCount = 342,
  GroupNonUniformShuffle = 345,
  GroupNonUniformShuffleDown = 348,
  GroupNonUniformQuadBroadcast = 365,
  GroupNonUniformQuadSwap = 366,
  CooperativeMatrixLoad = 4457,
  CooperativeMatrixStore = 4458,
  CooperativeMatrixMulAdd = 4459,
};

enum Capability : uint16_t {
  kFloat16 = 9,
  kFloat64 = 10,
  kInt64Atomics = 12,
  kSubgroupArithmetic = 63,
  kMatrices = 6022,
  kFloat32AtomicAdd = 6033,
};

struct Instruction {
  Op op;
  // A value begins with its type and its id, and a type with its id.
  std::vector<uint32_t> operands;

  bool operator==(const Instruction&) const = default;
  // The string that starts at that operand.
  [[nodiscard]] std::string text(size_t first) const;
};

using Instructions = std::vector<Instruction>;

struct Module {
  explicit Module(std::span<const uint32_t> words);
  [[nodiscard]] std::vector<uint32_t> words() const;

  Id new_id() { return bound++; }
  // The import of GLSL.std.450, which glslang gives every module.
  [[nodiscard]] Id standard_functions() const;
  [[nodiscard]] bool has(Capability capability) const;
  // Whether a function names it. A literal may be taken for it.
  [[nodiscard]] bool uses(Id id) const;
  // The low word of a constant.
  [[nodiscard]] uint32_t constant(Id id) const;
  // The id of a type, which is added if the module lacks it.
  Id type(Op op, std::vector<uint32_t> operands);

  uint32_t version;
  uint32_t generator;
  Id bound;
  Instructions preamble;  // Capabilities, the entry point, names and decorations.
  Instructions globals;   // Types, constants and variables.
  std::vector<Instructions> functions;
};

// The declaration of each type of a module, and the type of each value.
class Types {
 public:
  explicit Types(const Module& module);

  void note_global(const Instruction& instruction);
  // For an instruction in a function.
  void note(const Instruction& instruction);

  // Null for an id that is no type.
  [[nodiscard]] const Instruction* find(Id type) const;
  // Zero for an id that is no value.
  [[nodiscard]] Id type_of(Id value) const;
  [[nodiscard]] bool gives_value(const Instruction& instruction) const;

  // One for any type but a vector.
  [[nodiscard]] uint32_t length(Id type) const;
  // The type itself, unless it is a vector.
  [[nodiscard]] Id component(Id type) const;
  // Whether it is a number of 64 bits, or a vector of such.
  [[nodiscard]] bool is_wide(Id type) const;
  // Such as "float64x2". Scalars and vectors of two modules are the same if their names are.
  [[nodiscard]] std::string name(Id type) const;

 private:
  std::unordered_map<Id, Instruction> declarations_;
  std::unordered_map<Id, Id> value_types_;
};

}  // namespace hekla::gpu::spirv
