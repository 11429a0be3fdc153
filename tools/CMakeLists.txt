# check_kernels.py builds this when it needs it. It asks for bfloat16, which old headers lack.
file(STRINGS "${HEKLA_VULKAN_HEADERS}/vulkan/vulkan_core.h" has_bfloat16
     REGEX "define VK_KHR_shader_bfloat16 ")
find_library(loader libvulkan.so.1 HINTS "${HEKLA_VULKAN_HEADERS}/../lib" NO_CACHE)
if(has_bfloat16 AND loader)
  add_executable(build_pipelines EXCLUDE_FROM_ALL build_pipelines.cpp)
  target_include_directories(build_pipelines SYSTEM PRIVATE "${HEKLA_VULKAN_HEADERS}")
  target_link_libraries(build_pipelines PRIVATE "${loader}")
  # It runs on the libraries that came with the drivers.
  set_target_properties(build_pipelines PROPERTIES SKIP_BUILD_RPATH ON)
endif()
