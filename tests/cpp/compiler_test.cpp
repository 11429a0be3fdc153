#include "gpu/compiler/glslang.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "gpu/compiler/spirv_passes.h"
#include "gpu/support/error.h"
#include "gpu/vulkan/emulation.h"

namespace hekla::gpu {
namespace {

using spirv::Op;

spirv::Module module_of(const std::string& body) {
  return spirv::Module(compile_glsl(R"(#version 460
    #extension GL_EXT_control_flow_attributes : require
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    #extension GL_EXT_shader_subgroup_extended_types_int64 : require
    #extension GL_KHR_shader_subgroup_arithmetic : require
    #extension GL_KHR_shader_subgroup_shuffle : require
    layout(binding = 0) buffer Floats { float x[3]; };
    shared int64_t wide;
    shared vec4 large[4096];
    void main() {)" + body + "}",
                                    body));
}

int64_t count_of(const spirv::Module& module, Op op) {
  return std::ranges::count(module.functions[0], op, &spirv::Instruction::op);
}

bool is_allowed(Emulation emulation, const spirv::Module& module) {
  try {
    enforce_rules(emulation, {.shared_memory = 32 << 10, .subgroup_arithmetic = true},
                  module.words(), "it");
  } catch (const Error&) {
    return false;
  }
  return true;
}

TEST(Compiler, EachSumAndProductIsMarkedOnceAndNothingElseIs) {
  spirv::Module module = module_of("x[2] = fma(x[0], 0.5, sqrt(x[2]) + 1);");
  const auto marked = [&] {
    constexpr uint32_t kNoContraction = 42;
    std::multiset<spirv::Id> ids;
    for (const auto& [op, operands] : module.preamble) {
      if (op == Op::Decorate && operands[1] == kNoContraction) ids.insert(operands[0]);
    }
    return ids;
  };
  constexpr uint32_t kFma = 50;
  std::multiset<spirv::Id> results;
  for (const auto& [op, operands] : module.functions[0]) {
    if (op == Op::FAdd || (op == Op::ExtInst && operands[3] == kFma)) results.insert(operands[1]);
  }
  mark_arithmetic(module);
  mark_arithmetic(module);
  EXPECT_EQ(results.size(), 2);
  EXPECT_EQ(marked(), results);
  unmark_arithmetic(module);
  EXPECT_TRUE(marked().empty());
}

TEST(Compiler, NestedLoopsAreUnrolledIfTheyAsk) {
  std::vector<uint32_t> words = module_of(R"(
    [[unroll]] for (int i = 0; i < 3; ++i) [[unroll]] for (uint j = 0; j < 4; j += 2) x[i] *= x[j];
    for (int i = 0; i < 3; ++i) x[i] += 1;)")
                                    .words();
  unroll_loops(words, "it");
  EXPECT_EQ(count_of(spirv::Module(words), Op::LoopMerge), 1);
  EXPECT_EQ(count_of(spirv::Module(words), Op::FMul), 6);
}

TEST(Emulation, EachDriverRefusesWhatItGetsWrong) {
  const spirv::Module packing = module_of("wide = packHalf2x16(vec2(x[0]));");
  EXPECT_FALSE(is_allowed(Emulation::Amd, packing));
  EXPECT_TRUE(is_allowed(Emulation::Apple, packing));
  EXPECT_FALSE(is_allowed(Emulation::Apple, module_of("wide = subgroupAdd(wide);")));
  EXPECT_FALSE(is_allowed(Emulation::Intel, module_of("x[0] = float(double(x[1]) / x[2]);")));
  EXPECT_FALSE(is_allowed(Emulation::Intel, module_of("x[0] = large[9].x;")));

  spirv::Module shuffle = module_of("wide = subgroupShuffleXor(wide, 1);");
  EXPECT_FALSE(is_allowed(Emulation::Apple, shuffle));
  narrow_shuffles(shuffle);
  EXPECT_TRUE(is_allowed(Emulation::Apple, shuffle));
}

}  // namespace
}  // namespace hekla::gpu
