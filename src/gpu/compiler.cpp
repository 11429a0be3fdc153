#include "gpu/compiler.h"

#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>
#include <glslang/build_info.h>

#include <memory>
#include <mutex>
#include <unordered_set>

#include "gpu/error.h"
#include "gpu/spirv.h"

namespace hekla::gpu {

std::vector<uint32_t> compile_glsl(const std::string& source, const std::string& title,
                                   Uncalled uncalled) {
  static std::once_flag started;
  std::call_once(started, glslang_initialize_process);

  const auto messages = static_cast<glslang_messages_t>(
      GLSLANG_MSG_SPV_RULES_BIT | GLSLANG_MSG_VULKAN_RULES_BIT |
      (uncalled == Uncalled::Keep ? GLSLANG_MSG_KEEP_UNCALLED_BIT : 0));
  const glslang_input_t input{.language = GLSLANG_SOURCE_GLSL,
                              .stage = GLSLANG_STAGE_COMPUTE,
                              .client = GLSLANG_CLIENT_VULKAN,
                              .client_version = GLSLANG_TARGET_VULKAN_1_2,
                              .target_language = GLSLANG_TARGET_SPV,
                              .target_language_version = GLSLANG_TARGET_SPV_1_5,
                              .code = source.c_str(),
                              .default_version = 460,
                              .default_profile = GLSLANG_NO_PROFILE,
                              .messages = messages,
                              .resource = glslang_default_resource()};
  const auto fail = [&](const char* log) {
    raise(ErrorKind::Runtime, current_operator(), ": cannot compile ", title, "\n", log);
  };

  const std::unique_ptr<glslang_shader_t, decltype(&glslang_shader_delete)> shader(
      glslang_shader_create(&input), glslang_shader_delete);
  if (glslang_shader_preprocess(shader.get(), &input) == 0 ||
      glslang_shader_parse(shader.get(), &input) == 0) {
    fail(glslang_shader_get_info_log(shader.get()));
  }
  const std::unique_ptr<glslang_program_t, decltype(&glslang_program_delete)> program(
      glslang_program_create(), glslang_program_delete);
  glslang_program_add_shader(program.get(), shader.get());
  if (glslang_program_link(program.get(), messages) == 0) {
    fail(glslang_program_get_info_log(program.get()));
  }
  // glslang's validator stays off. It only logs, and it makes statics on first use, which an
  // exiting process destroys under a thread that is still compiling.
  glslang_spv_options_t options{.disable_optimizer = true, .validate = false};
  glslang_program_SPIRV_generate_with_options(program.get(), GLSLANG_STAGE_COMPUTE, &options);
  std::vector<uint32_t> words(glslang_program_SPIRV_get_size(program.get()));
  glslang_program_SPIRV_get(program.get(), words.data());
  return words;
}

void add_float_modes(std::vector<uint32_t>& spirv, const std::vector<FloatMode>& modes) {
  constexpr uint32_t kEntryPoint = 15;
  constexpr uint32_t kExecutionMode = 16;
  constexpr uint32_t kCapability = 17;
  constexpr uint32_t kModeToCapability = 5;
  constexpr ptrdiff_t kHeaderWords = 5;
  auto place = spirv.begin() + kHeaderWords;
  while ((*place & 0xffff) != kEntryPoint) place += *place >> 16;
  const uint32_t function = place[2];
  place += *place >> 16;

  std::vector<uint32_t> capabilities;
  for (const FloatMode& mode : modes) {
    place = spirv.insert(place, {4 << 16 | kExecutionMode, function, mode.kind, mode.bits});
    capabilities.insert(capabilities.end(), {2 << 16 | kCapability, mode.kind + kModeToCapability});
  }
  spirv.insert(spirv.begin() + kHeaderWords, capabilities.begin(), capabilities.end());
}

void forbid_regrouping(std::vector<uint32_t>& words) {
  constexpr uint32_t kFma = 50;
  constexpr uint32_t kNoContraction = 42;
  using spirv::Op;
  spirv::Module module(words);
  std::erase_if(module.preamble, [](const spirv::Instruction& each) {
    return each.op == Op::Decorate && each.operands[1] == kNoContraction;
  });
  const spirv::Id standard = module.standard_functions();
  for (const spirv::Instructions& function : module.functions) {
    for (const auto& [op, operands] : function) {
      const bool is_fma = op == Op::ExtInst && operands[2] == standard && operands[3] == kFma;
      if (is_fma || op == Op::FAdd || op == Op::FSub || op == Op::FMul || op == Op::FDiv ||
          op == Op::VectorTimesScalar) {
        module.preamble.push_back({Op::Decorate, {operands[1], kNoContraction}});
      }
    }
  }
  words = module.words();
}

std::string compiler_version() {
  return join("glslang ", GLSLANG_VERSION_MAJOR, ".", GLSLANG_VERSION_MINOR, ".",
              GLSLANG_VERSION_PATCH);
}

bool compiler_has_matrices() { return GLSLANG_VERSION_MAJOR >= 14; }
bool compiler_has_bfloat16() { return GLSLANG_VERSION_MAJOR * 100 + GLSLANG_VERSION_MINOR >= 1503; }

}  // namespace hekla::gpu
