cmake_minimum_required(VERSION 3.25)
project(hekla LANGUAGES CXX)

option(HEKLA_BUILD_TESTS "Build the C++ tests" OFF)
option(HEKLA_WARNINGS_ARE_ERRORS "Stop at a compiler warning" OFF)
set(HEKLA_TOP_LAYER aten CACHE STRING "The last layer to build. Only aten needs PyTorch.")
set(layers gpu kernels aten)
set_property(CACHE HEKLA_TOP_LAYER PROPERTY STRINGS ${layers})
if(NOT HEKLA_TOP_LAYER IN_LIST layers)
  message(FATAL_ERROR "HEKLA_TOP_LAYER is '${HEKLA_TOP_LAYER}'. Use gpu, kernels or aten.")
endif()
set(HEKLA_LIBRARY_DIR "${CMAKE_BINARY_DIR}" CACHE PATH "Where the built library is written")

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
endif()
if(NOT HEKLA_TOP_LAYER STREQUAL "aten")
  return()
endif()

# aten/, and a registration file for each list of operators.
file(GLOB_RECURSE aten_sources CONFIGURE_DEPENDS src/aten/*.cpp)
file(GLOB operator_lists CONFIGURE_DEPENDS src/aten/ops/*.yaml)
foreach(list IN LISTS operator_lists)
  cmake_path(GET list STEM family)
  list(APPEND registrations "${CMAKE_BINARY_DIR}/generated/${family}.cpp")
  list(APPEND declarations "${CMAKE_BINARY_DIR}/generated/${family}.h")
endforeach()
cmake_path(GET HEKLA_TORCH_DIR PARENT_PATH torch_site)
# The generator needs that PyTorch's torchgen, and no other package from beside it.
file(MAKE_DIRECTORY "${CMAKE_BINARY_DIR}/python")
file(CREATE_LINK "${torch_site}/torchgen" "${CMAKE_BINARY_DIR}/python/torchgen" SYMBOLIC)
add_custom_command(
  OUTPUT generated/stamp
  BYPRODUCTS ${registrations} ${declarations}
  COMMAND "${CMAKE_COMMAND}" -E env --modify "PYTHONPATH=path_list_prepend:${CMAKE_BINARY_DIR}/python"
          "${Python_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/tools/generate_registrations.py"
          generated ${operator_lists}
  COMMAND "${CMAKE_COMMAND}" -E touch generated/stamp
  DEPENDS ${operator_lists} tools/generate_registrations.py
  VERBATIM)
# The wrappers only forward, and take half as long to compile like this.
set_source_files_properties(${registrations} PROPERTIES COMPILE_OPTIONS -O1)

add_library(hekla SHARED ${aten_sources} ${registrations} generated/stamp)
target_include_directories(hekla PRIVATE "${CMAKE_BINARY_DIR}")
target_link_libraries(hekla PRIVATE hekla_core hekla::torch)
# Each of these roughly halves the time that a file takes. The first keeps PyTorch's headers from
# declaring every operator.
target_compile_definitions(hekla PRIVATE AT_PER_OPERATOR_HEADERS)
target_precompile_headers(hekla PRIVATE <ATen/Context.h> <ATen/ExpandUtils.h> <ATen/TensorIterator.h>
                          <ATen/core/IListRef.h> <ATen/native/Resize.h> <torch/library.h>)
set_target_properties(hekla PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${HEKLA_LIBRARY_DIR}" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS hekla LIBRARY DESTINATION torch_hekla/lib)
