# Defines the target hekla::torch, and HEKLA_TORCH_DIR.
#
# PyTorch's own CMake package is not used: a CUDA build of it demands the CUDA toolkit.
find_package(Python REQUIRED COMPONENTS Interpreter)

set(HEKLA_TORCH_DIR "" CACHE PATH "The torch package to build against (default: the interpreter's)")

# -E looks past pip's build isolation, to the PyTorch that the user has.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -E "${CMAKE_CURRENT_LIST_DIR}/locate_torch.py"
  OUTPUT_VARIABLE prefixes ERROR_VARIABLE problem RESULT_VARIABLE failed)
if(failed)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/locate_torch.py"
    OUTPUT_VARIABLE prefixes ERROR_QUIET)
endif()
list(POP_FRONT prefixes installed_torch)
if(NOT HEKLA_TORCH_DIR)
  set(HEKLA_TORCH_DIR "${installed_torch}")
endif()
if(NOT HEKLA_TORCH_DIR)
  message(FATAL_ERROR "${problem}")
endif()
list(APPEND CMAKE_PREFIX_PATH ${prefixes})

# conda-forge keeps the headers in the environment's prefix.
find_path(torch_headers ATen/ATen.h PATHS "${HEKLA_TORCH_DIR}" ${prefixes} PATH_SUFFIXES include
          NO_DEFAULT_PATH NO_CACHE REQUIRED)
add_library(hekla::torch INTERFACE IMPORTED)
target_include_directories(hekla::torch INTERFACE "${torch_headers}")
# The profiler's plug-in needs a PyTorch that was built with Kineto, whose headers need fmt's.
find_path(kineto_headers kineto/libkineto.h PATHS "${HEKLA_TORCH_DIR}/include" "${torch_headers}"
          NO_DEFAULT_PATH NO_CACHE)
if(kineto_headers AND EXISTS "${torch_headers}/fmt/format.h")
  set_source_files_properties(src/aten/backend/profiler.cpp PROPERTIES
    COMPILE_DEFINITIONS HEKLA_HAS_KINETO COMPILE_OPTIONS "-isystem;${kineto_headers}"
    SKIP_PRECOMPILE_HEADERS ON)
else()
  message(STATUS "This PyTorch has no Kineto headers, so torch.profiler will show no device time")
endif()
foreach(name c10 torch_cpu)
  find_library(${name}_library ${name} PATHS "${HEKLA_TORCH_DIR}/lib" NO_DEFAULT_PATH NO_CACHE REQUIRED)
  target_link_libraries(hekla::torch INTERFACE "${${name}_library}")
endforeach()
message(STATUS "Building for the PyTorch in ${HEKLA_TORCH_DIR}")
