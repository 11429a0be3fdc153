#include "gpu/compiler.h"

#include <gtest/gtest.h>

#include <set>

#include "gpu/spirv.h"

namespace hekla::gpu {
namespace {

TEST(Compiler, EachSumAndProductIsMarkedOnceAndNothingElseIs) {
  std::vector<uint32_t> words = compile_glsl(R"(#version 460
    shared float x[3];
    float step_of(float sum) { return fma(x[0], x[1], sum); }
    void main() { x[2] = fma(x[0], 0.5, step_of(sqrt(x[2]) + 1)); })",
                                             "two multiply-adds");
  forbid_regrouping(words);
  forbid_regrouping(words);

  constexpr uint32_t kFma = 50;
  constexpr uint32_t kNoContraction = 42;
  const spirv::Module module(words);
  std::multiset<spirv::Id> marked;
  for (const auto& [op, operands] : module.preamble) {
    if (op == spirv::Op::Decorate && operands[1] == kNoContraction) marked.insert(operands[0]);
  }
  std::multiset<spirv::Id> calls;
  for (const spirv::Instructions& function : module.functions) {
    for (const auto& [op, operands] : function) {
      if (op == spirv::Op::FAdd || (op == spirv::Op::ExtInst && operands[3] == kFma))
        calls.insert(operands[1]);
    }
  }
  EXPECT_EQ(calls.size(), 3);
  EXPECT_EQ(marked, calls);
}

}  // namespace
}  // namespace hekla::gpu
