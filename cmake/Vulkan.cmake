# Defines the target hekla::vulkan: Vulkan's headers and glslang. The loader is opened at run time.
find_path(HEKLA_VULKAN_HEADERS vulkan/vulkan_core.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include)
find_path(HEKLA_GLSLANG_HEADERS glslang/Include/glslang_c_interface.h
          HINTS ENV VULKAN_SDK PATH_SUFFIXES include)
if(NOT HEKLA_VULKAN_HEADERS OR NOT HEKLA_GLSLANG_HEADERS)
  message(FATAL_ERROR
    "Hekla needs glslang and Vulkan's headers. Install them with one of:\n"
    "  conda install -c conda-forge glslang libvulkan-headers libvulkan-loader\n"
    "  apt-get install glslang-dev spirv-tools libvulkan-dev\n"
    "  brew install glslang vulkan-headers vulkan-loader molten-vk")
endif()

add_library(hekla::vulkan INTERFACE IMPORTED)
target_include_directories(hekla::vulkan INTERFACE "${HEKLA_VULKAN_HEADERS}" "${HEKLA_GLSLANG_HEADERS}")

# glslang's CMake package is broken in some distributions. A static glslang comes in many parts,
# listed here in link order; a shared one needs only the first three.
cmake_path(GET HEKLA_GLSLANG_HEADERS PARENT_PATH glslang_prefix)
foreach(name glslang-default-resource-limits SPIRV glslang MachineIndependent GenericCodeGen
             OSDependent OGLCompiler SPIRV-Tools-opt SPIRV-Tools)
  find_library(${name}_library ${name} PATHS "${glslang_prefix}/lib"
               "${glslang_prefix}/lib/${CMAKE_LIBRARY_ARCHITECTURE}" "${glslang_prefix}/lib64"
               NO_DEFAULT_PATH NO_CACHE)
  if(${name}_library)
    target_link_libraries(hekla::vulkan INTERFACE "${${name}_library}")
  endif()
  if(glslang_library AND NOT glslang_library MATCHES "\\.(a|lib)$")
    # CMake leaves a folder out of the installed path if it is in the checkout, as .dev is.
    cmake_path(GET glslang_library PARENT_PATH glslang_folder)
    list(APPEND CMAKE_INSTALL_RPATH "${glslang_folder}")
    break()
  endif()
endforeach()
