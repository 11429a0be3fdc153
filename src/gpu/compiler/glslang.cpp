#include "gpu/compiler/glslang.h"

#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>
#include <glslang/build_info.h>

#include <memory>
#include <mutex>
#include <spirv-tools/optimizer.hpp>

#include "gpu/support/error.h"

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

void unroll_loops(std::vector<uint32_t>& spirv, const std::string& title) {
  spvtools::Optimizer optimiser(SPV_ENV_VULKAN_1_2);
  std::string log;
  optimiser.SetMessageConsumer([&](auto /*level*/, auto /*source*/, const auto& /*place*/,
                                   const char* message) { log += message; });
  // Counters must be values, not variables. What the counters decide is then folded away.
  optimiser.RegisterPass(spvtools::CreateSSARewritePass())
      .RegisterPass(spvtools::CreateCCPPass())
      .RegisterPass(spvtools::CreateLoopUnrollPass(/*fully_unroll=*/true))
      .RegisterPass(spvtools::CreateCCPPass())
      .RegisterPass(spvtools::CreateDeadBranchElimPass())
      .RegisterPass(spvtools::CreateAggressiveDCEPass(/*preserve_interface=*/true))
      .RegisterPass(spvtools::CreateBlockMergePass());
  spvtools::OptimizerOptions options;
  options.set_run_validator(false);
  if (!optimiser.Run(spirv.data(), spirv.size(), &spirv, options)) {
    raise(ErrorKind::Runtime, current_operator(), ": cannot unroll the loops of ", title, "\n",
          log);
  }
}

std::string compiler_version() {
  return join("glslang ", GLSLANG_VERSION_MAJOR, ".", GLSLANG_VERSION_MINOR, ".",
              GLSLANG_VERSION_PATCH);
}

bool compiler_has_matrices() { return GLSLANG_VERSION_MAJOR >= 14; }
bool compiler_has_bfloat16() { return GLSLANG_VERSION_MAJOR * 100 + GLSLANG_VERSION_MINOR >= 1503; }

}  // namespace hekla::gpu
