# Defines the target hekla::vulkan: Vulkan's headers, glslang and SPIRV-Tools. The loader is opened
# at run time.
find_path(HEKLA_VULKAN_HEADERS vulkan/vulkan_core.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include)
find_path(HEKLA_GLSLANG_HEADERS glslang/Include/glslang_c_interface.h
          HINTS ENV VULKAN_SDK PATH_SUFFIXES include)
# glslang uses SPIRV-Tools too, and a process should hold one copy: the one beside it.
find_path(HEKLA_SPIRV_TOOLS_HEADERS spirv-tools/optimizer.hpp PATHS "${HEKLA_GLSLANG_HEADERS}"
          NO_DEFAULT_PATH)
if(NOT HEKLA_VULKAN_HEADERS OR NOT HEKLA_GLSLANG_HEADERS OR NOT HEKLA_SPIRV_TOOLS_HEADERS)
  message(FATAL_ERROR
    "Hekla needs glslang, SPIRV-Tools and Vulkan's headers. Install them with one of:\n"
    "  conda install -c conda-forge glslang spirv-tools libvulkan-headers libvulkan-loader\n"
    "  apt-get install glslang-dev spirv-tools libvulkan-dev\n"
    "  brew install glslang spirv-tools vulkan-headers vulkan-loader molten-vk")
endif()

add_library(hekla::vulkan INTERFACE IMPORTED)
target_include_directories(hekla::vulkan INTERFACE
  "${HEKLA_VULKAN_HEADERS}" "${HEKLA_GLSLANG_HEADERS}" "${HEKLA_SPIRV_TOOLS_HEADERS}")

# Links the library `name` from the prefix that holds `headers`, and sets `found` to its file.
# Further arguments go to find_library. The CMake packages are broken in some distributions.
function(hekla_link_from_prefix headers name)
  cmake_path(GET headers PARENT_PATH prefix)
  find_library(library ${name} PATHS "${prefix}/lib" "${prefix}/lib/${CMAKE_LIBRARY_ARCHITECTURE}"
               "${prefix}/lib64" NO_DEFAULT_PATH NO_CACHE ${ARGN})
  set(found "${library}" PARENT_SCOPE)
  if(NOT library)
    return()
  endif()
  target_link_libraries(hekla::vulkan INTERFACE "${library}")
  if(NOT library MATCHES "\\.(a|lib)$")
    # CMake leaves a folder out of the installed path if it is in the checkout, as .dev is.
    cmake_path(GET library PARENT_PATH folder)
    set(CMAKE_INSTALL_RPATH ${CMAKE_INSTALL_RPATH} "${folder}" PARENT_SCOPE)
  endif()
endfunction()

# In link order.
hekla_link_from_prefix("${HEKLA_GLSLANG_HEADERS}" glslang-default-resource-limits REQUIRED)
hekla_link_from_prefix("${HEKLA_GLSLANG_HEADERS}" SPIRV)
hekla_link_from_prefix("${HEKLA_GLSLANG_HEADERS}" glslang REQUIRED)
if(found MATCHES "\\.(a|lib)$")
  # A static glslang comes in parts, which differ by version.
  foreach(name MachineIndependent GenericCodeGen OSDependent OGLCompiler)
    hekla_link_from_prefix("${HEKLA_GLSLANG_HEADERS}" ${name})
  endforeach()
endif()
hekla_link_from_prefix("${HEKLA_SPIRV_TOOLS_HEADERS}" SPIRV-Tools-opt REQUIRED)
hekla_link_from_prefix("${HEKLA_SPIRV_TOOLS_HEADERS}" SPIRV-Tools REQUIRED)
