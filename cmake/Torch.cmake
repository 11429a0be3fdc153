# Sets torch_folders, the torch packages to build for, and torch_prefixes, the interpreter's prefixes.
find_package(Python REQUIRED COMPONENTS Interpreter)

set(HEKLA_TORCH_DIR "" CACHE STRING
    "The torch packages to build for, one per minor version (default: the interpreter's)")

# -E looks past pip's build isolation, to the PyTorch that the user has.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -E "${CMAKE_CURRENT_LIST_DIR}/locate_torch.py"
  OUTPUT_VARIABLE torch_prefixes ERROR_VARIABLE problem RESULT_VARIABLE failed ENCODING UTF8)
if(failed)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/locate_torch.py"
    OUTPUT_VARIABLE torch_prefixes ERROR_QUIET ENCODING UTF8)
endif()
list(POP_FRONT torch_prefixes torch_folders)
if(HEKLA_TORCH_DIR)
  set(torch_folders ${HEKLA_TORCH_DIR})
endif()
if(NOT torch_folders)
  message(FATAL_ERROR "${problem}")
endif()
list(APPEND CMAKE_PREFIX_PATH ${torch_prefixes})

# Sets torch_headers and torch_minor, such as 2.13, for the package in `folder`.
function(hekla_inspect_torch folder)
  # conda-forge keeps the headers in the environment's prefix.
  find_path(headers ATen/ATen.h PATHS "${folder}" ${torch_prefixes} PATH_SUFFIXES include
            NO_DEFAULT_PATH NO_CACHE REQUIRED)
  file(STRINGS "${folder}/version.py" version REGEX "^__version__")
  string(REGEX MATCH "[0-9]+\\.[0-9]+" minor "${version}")
  if(minor VERSION_LESS 2.11)
    message(FATAL_ERROR "Hekla needs torch 2.11 or later, and ${folder} is torch ${minor}.")
  endif()
  set(torch_headers "${headers}" PARENT_SCOPE)
  set(torch_minor "${minor}" PARENT_SCOPE)
endfunction()
