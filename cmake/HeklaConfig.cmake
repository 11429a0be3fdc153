# The installed package. It defines Hekla::hekla, which brings the device and libtorch.
#
# It takes the PyTorch that find_package(Torch) has found, or else the package in HEKLA_TORCH_DIR, by
# default the one installed beside Hekla. The second needs no CUDA toolkit for a CUDA build of PyTorch.
if(TARGET Hekla::hekla)
  return()
endif()
get_filename_component(_hekla_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(TARGET torch)
  set(_hekla_torch torch)
  string(REGEX MATCH "^[0-9]+\\.[0-9]+" _hekla_minor "${Torch_VERSION}")
else()
  get_filename_component(_hekla_beside "${_hekla_root}/../torch" ABSOLUTE)
  set(HEKLA_TORCH_DIR "${_hekla_beside}" CACHE PATH "The torch package that Hekla works with")
  if(NOT EXISTS "${HEKLA_TORCH_DIR}/version.py")
    set(Hekla_FOUND FALSE)
    set(Hekla_NOT_FOUND_MESSAGE
        "${HEKLA_TORCH_DIR} is no torch package. Set HEKLA_TORCH_DIR, or find Torch before Hekla.")
    return()
  endif()
  file(STRINGS "${HEKLA_TORCH_DIR}/version.py" _hekla_minor REGEX "^__version__")
  string(REGEX MATCH "[0-9]+\\.[0-9]+" _hekla_minor "${_hekla_minor}")

  # conda-forge keeps the headers in the environment's prefix.
  find_path(_hekla_headers ATen/ATen.h PATHS "${HEKLA_TORCH_DIR}" "${HEKLA_TORCH_DIR}/../../../.."
            PATH_SUFFIXES include NO_DEFAULT_PATH NO_CACHE REQUIRED)
  set(_hekla_torch Hekla::torch)
  add_library(Hekla::torch INTERFACE IMPORTED)
  target_include_directories(Hekla::torch INTERFACE
                             "${_hekla_headers}" "${_hekla_headers}/torch/csrc/api/include")
  foreach(_hekla_name c10 torch_cpu)
    find_library(_hekla_${_hekla_name} ${_hekla_name} PATHS "${HEKLA_TORCH_DIR}/lib"
                 NO_DEFAULT_PATH NO_CACHE REQUIRED)
    # conda-forge's are links, and the libraries that they need lie beside the real files.
    get_filename_component(_hekla_file "${_hekla_${_hekla_name}}" REALPATH)
    target_link_libraries(Hekla::torch INTERFACE "${_hekla_file}")
  endforeach()
endif()

find_library(_hekla_library hekla_torch${_hekla_minor} PATHS "${_hekla_root}/lib" NO_DEFAULT_PATH NO_CACHE)
if(NOT _hekla_library)
  file(GLOB _hekla_built RELATIVE "${_hekla_root}/lib" "${_hekla_root}/lib/*hekla_torch*")
  string(REGEX MATCHALL "[0-9]+\\.[0-9]+" _hekla_built "${_hekla_built}")
  list(REMOVE_DUPLICATES _hekla_built)
  list(JOIN _hekla_built ", " _hekla_built)
  set(Hekla_FOUND FALSE)
  set(Hekla_NOT_FOUND_MESSAGE "This Hekla supports torch ${_hekla_built}, and not torch ${_hekla_minor}.")
  return()
endif()

add_library(Hekla::hekla SHARED IMPORTED)
set_target_properties(Hekla::hekla PROPERTIES IMPORTED_LOCATION "${_hekla_library}")
target_include_directories(Hekla::hekla INTERFACE "${_hekla_root}/include")
target_link_libraries(Hekla::hekla INTERFACE ${_hekla_torch})
target_compile_features(Hekla::hekla INTERFACE cxx_std_20)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # A program may name the device without calling the library, which the linker would then drop.
  # PyTorch's own dependencies are found when the program starts.
  target_link_options(Hekla::hekla INTERFACE LINKER:--no-as-needed LINKER:--allow-shlib-undefined)
elseif(WIN32)
  set_target_properties(Hekla::hekla PROPERTIES IMPORTED_IMPLIB "${_hekla_library}"
                        IMPORTED_LOCATION "${_hekla_root}/lib/hekla_torch${_hekla_minor}.dll")
  # For the same reason, this asks for hekla::device_count.
  target_link_options(Hekla::hekla INTERFACE "/INCLUDE:?device_count@hekla@@YAHXZ")
endif()
