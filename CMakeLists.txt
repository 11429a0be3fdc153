cmake_minimum_required(VERSION 3.25)
file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(hekla VERSION ${version} LANGUAGES CXX)

option(HEKLA_BUILD_TESTS "Build the C++ tests" OFF)
option(HEKLA_WARNINGS_ARE_ERRORS "Stop at a compiler warning" OFF)
set(HEKLA_TOP_LAYER aten CACHE STRING "The last layer to build. Only aten needs PyTorch.")
set(layers gpu kernels aten)
set_property(CACHE HEKLA_TOP_LAYER PROPERTY STRINGS ${layers})
if(NOT HEKLA_TOP_LAYER IN_LIST layers)
  message(FATAL_ERROR "HEKLA_TOP_LAYER is '${HEKLA_TOP_LAYER}'. Use gpu, kernels or aten.")
endif()
set(HEKLA_LIBRARY_DIR "${CMAKE_BINARY_DIR}" CACHE PATH "Where the built library is written")
set(HEKLA_BUNDLED_LICENSES "" CACHE PATH "A folder with the licences of what a wheel will bundle")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${HEKLA_WARNINGS_ARE_ERRORS})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # These misfire on FixedVector's uninitialised storage and on the standard library.
  add_compile_options(-Wno-maybe-uninitialized -Wno-restrict -Wno-array-bounds -Wno-stringop-overflow)
endif()

if(HEKLA_TOP_LAYER STREQUAL "aten")
  include(cmake/Torch.cmake)
endif()
include(cmake/Vulkan.cmake)
find_package(Threads REQUIRED)
find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "")
endif()

# gpu/ and kernels/, which know nothing of PyTorch.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/gpu/*.cpp src/kernels/*.cpp)
if(HEKLA_TOP_LAYER STREQUAL "gpu")
  list(FILTER core_sources EXCLUDE REGEX "/src/kernels/")
endif()
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS src/*.glsl)
add_custom_command(
  OUTPUT embedded_sources.cpp
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}/src" -DOUTPUT=embedded_sources.cpp
          -P "${PROJECT_SOURCE_DIR}/cmake/EmbedSources.cmake"
  DEPENDS ${kernel_sources} cmake/EmbedSources.cmake
  VERBATIM)
add_library(hekla_core STATIC ${core_sources} embedded_sources.cpp)
target_include_directories(hekla_core PUBLIC src)
target_link_libraries(hekla_core PRIVATE hekla::vulkan Threads::Threads ${CMAKE_DL_LIBS})

if(HEKLA_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(tools)
endif()
if(NOT HEKLA_TOP_LAYER STREQUAL "aten")
  return()
endif()

add_custom_target(hekla)
add_custom_target(registrations)
foreach(torch_folder IN LISTS torch_folders)
  hekla_inspect_torch("${torch_folder}")
  add_subdirectory(src/aten "torch${torch_minor}")
endforeach()

if(HEKLA_BUILD_TESTS)
  # Only so that clang-tidy finds its flags. The test builds it against the installed package.
  add_library(libtorch_example OBJECT EXCLUDE_FROM_ALL examples/libtorch/classify.cpp)
  target_include_directories(libtorch_example PRIVATE include)
  target_include_directories(libtorch_example SYSTEM PRIVATE
                             "${torch_headers}" "${torch_headers}/torch/csrc/api/include")
endif()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(HeklaConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/HeklaConfig.cmake "${CMAKE_BINARY_DIR}/HeklaConfigVersion.cmake"
        DESTINATION torch_hekla/lib/cmake/Hekla)
install(DIRECTORY include DESTINATION torch_hekla)
if(HEKLA_BUNDLED_LICENSES)
  install(DIRECTORY "${HEKLA_BUNDLED_LICENSES}/" DESTINATION torch_hekla/licenses)
endif()
