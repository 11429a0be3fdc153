#include "gpu/compiler/float64/operations.h"

#include <algorithm>
#include <array>

namespace hekla::gpu {
namespace {

using spirv::Op;

struct Row {
  uint32_t number;
  const char* routine;
};

// By opcode.
constexpr Row kCore[] = {{109, "to_unsigned"},   {110, "to_signed"},     {111, "from_signed"},
                         {112, "from_unsigned"}, {115, "resize"},        {127, "negate"},
                         {129, "add"},           {131, "subtract"},      {133, "multiply"},
                         {136, "divide"},        {141, "mod"},           {142, "multiply"},
                         {148, "dot"},           {156, "isnan"},         {157, "isinf"},
                         {180, "equal"},         {183, "not_equal"},     {184, "less"},
                         {186, "greater"},       {188, "less_or_equal"}, {190, "greater_or_equal"}};

// By opcode. A scope precedes their arguments.
constexpr Row kExchanges[] = {{336, "all_equal"},   {337, "shuffle"},     {338, "broadcast_first"},
                              {345, "shuffle"},     {346, "shuffle_xor"}, {347, "shuffle_up"},
                              {348, "shuffle_down"}};

// By opcode. A scope and an index into kSpans precede their arguments.
constexpr Row kCollectives[] = {{350, "add"}, {352, "multiply"}, {355, "min"}, {358, "max"}};
constexpr std::array kSpans{"_reduced", "_inclusive", "_exclusive", "_clustered"};

// By number in GLSL.std.450.
constexpr Row kStandard[] = {
    {1, "round"},      {2, "round"},        {3, "trunc"},    {4, "abs"},       {6, "sign"},
    {8, "floor"},      {9, "ceil"},         {10, "fract"},   {31, "sqrt"},     {32, "inversesqrt"},
    {36, "modf"},      {37, "min"},         {40, "max"},     {43, "clamp"},    {46, "mix"},
    {48, "step"},      {49, "smoothstep"},  {50, "fma"},     {52, "frexp"},    {53, "ldexp"},
    {59, "pack"},      {65, "unpack"},      {66, "length"},  {67, "distance"}, {68, "cross"},
    {69, "normalize"}, {70, "faceforward"}, {71, "reflect"}, {72, "refract"}};

std::optional<Float64Operation> find_in(std::span<const Row> table, uint32_t number,
                                        size_t first_argument) {
  const auto row = std::ranges::find(table, number, &Row::number);
  if (row == table.end()) return std::nullopt;
  return Float64Operation{row->routine, first_argument};
}

}  // namespace

std::optional<Float64Operation> find_float64_operation(const spirv::Instruction& instruction) {
  if (instruction.op == Op::ExtInst) return find_in(kStandard, instruction.operands[3], 4);
  const auto opcode = static_cast<uint32_t>(instruction.op);
  if (auto collective = find_in(kCollectives, opcode, 4)) {
    if (instruction.operands[3] >= kSpans.size()) return std::nullopt;
    collective->routine += kSpans[instruction.operands[3]];
    return collective;
  }
  if (auto exchange = find_in(kExchanges, opcode, 3)) return exchange;
  return find_in(kCore, opcode, 2);
}

bool only_moves_bits(Op op) {
  switch (op) {
    case Op::Undef:
    case Op::Function:
    case Op::FunctionParameter:
    case Op::FunctionCall:
    case Op::ReturnValue:
    case Op::Variable:
    case Op::Load:
    case Op::Store:
    case Op::VectorExtractDynamic:
    case Op::VectorInsertDynamic:
    case Op::VectorShuffle:
    case Op::CompositeConstruct:
    case Op::CompositeExtract:
    case Op::CompositeInsert:
    case Op::CopyObject:
    case Op::Bitcast:
    case Op::Select:
    case Op::Phi:
    case Op::GroupNonUniformQuadBroadcast:
    case Op::GroupNonUniformQuadSwap:
    // These take no double, but have literals that may equal the id of one.
    case Op::LoopMerge:
    case Op::SelectionMerge:
    case Op::Switch:
    case Op::CooperativeMatrixLoad:
    case Op::CooperativeMatrixStore:
    case Op::CooperativeMatrixMulAdd:
      return true;
    default:
      return false;
  }
}

}  // namespace hekla::gpu
