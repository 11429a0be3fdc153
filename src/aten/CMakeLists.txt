# The library for one minor version of PyTorch: aten/, a registration file for each list of
# operators, and the core. The project adds this folder once for each torch_folder.
#
# PyTorch's own CMake package is not used: a CUDA build of it demands the CUDA toolkit.
message(STATUS "Building for torch ${torch_minor}, in ${torch_folder}")
set(library hekla_torch${torch_minor})
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE operator_lists CONFIGURE_DEPENDS ops/*.yaml)
foreach(list IN LISTS operator_lists)
  cmake_path(GET list STEM family)
  list(APPEND registrations "${generated}/${family}.cpp")
  list(APPEND declarations "${generated}/${family}.h")
endforeach()

# The generator needs that PyTorch's torchgen, and no other package from beside it. Windows lets few
# users make links, and limits a command to 8,191 characters.
cmake_path(GET torch_folder PARENT_PATH torch_site)
set(generator_packages "${CMAKE_CURRENT_BINARY_DIR}/packages")
file(COPY "${torch_site}/torchgen/" DESTINATION "${generator_packages}/torchgen")
list(TRANSFORM operator_lists REPLACE ".*/ops/" "" OUTPUT_VARIABLE list_names)
set(generator "${PROJECT_SOURCE_DIR}/tools/generate_registrations.py")
add_custom_command(
  OUTPUT "${generated}/stamp"
  BYPRODUCTS ${registrations} ${declarations}
  COMMAND "${CMAKE_COMMAND}" -E env PYTHONUTF8=1
          --modify "PYTHONPATH=path_list_prepend:${generator_packages}"
          "${Python_EXECUTABLE}" "${generator}" "${generated}" ${list_names}
  COMMAND "${CMAKE_COMMAND}" -E touch "${generated}/stamp"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/ops"
  DEPENDS ${operator_lists} "${generator}"
  VERBATIM)
add_custom_target(${library}_registrations DEPENDS "${generated}/stamp")
add_dependencies(registrations ${library}_registrations)
if(NOT MSVC)
  # The wrappers only forward, and take half as long to compile like this.
  set_source_files_properties(${registrations} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
endif()

add_library(${library} SHARED ${sources} ${registrations})
add_dependencies(${library} ${library}_registrations)
add_dependencies(hekla ${library})
target_include_directories(${library} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}" "${PROJECT_SOURCE_DIR}/include")
target_include_directories(${library} SYSTEM PRIVATE "${torch_headers}")
target_link_libraries(${library} PRIVATE hekla_core)
foreach(name c10 torch_cpu)
  find_library(${name}_library ${name} PATHS "${torch_folder}/lib" NO_DEFAULT_PATH NO_CACHE REQUIRED)
  target_link_libraries(${library} PRIVATE "${${name}_library}")
endforeach()
if(LINUX)
  # An operator whose signature differs in this PyTorch then fails here, and not at the import.
  target_link_options(${library} PRIVATE LINKER:--no-undefined)
endif()

# Each of these roughly halves the time that a file takes. The first keeps PyTorch's headers from
# declaring every operator.
target_compile_definitions(${library} PRIVATE AT_PER_OPERATOR_HEADERS)
target_precompile_headers(${library} PRIVATE <ATen/Context.h> <ATen/ExpandUtils.h>
  <ATen/TensorIterator.h> <ATen/core/IListRef.h> <ATen/native/Resize.h> <torch/library.h>)

# The profiler's plug-in needs a PyTorch that was built with Kineto, whose headers need fmt's. On
# Windows PyTorch does not export Kineto's functions.
find_path(kineto_headers kineto/libkineto.h PATHS "${torch_folder}/include" "${torch_headers}"
          NO_DEFAULT_PATH NO_CACHE)
if(kineto_headers AND EXISTS "${torch_headers}/fmt/format.h" AND NOT WIN32)
  set_source_files_properties(backend/profiler.cpp PROPERTIES
    COMPILE_DEFINITIONS HEKLA_HAS_KINETO COMPILE_OPTIONS "-isystem;${kineto_headers}"
    SKIP_PRECOMPILE_HEADERS ON)
else()
  message(STATUS "This PyTorch offers no Kineto, so torch.profiler will show no device time")
endif()

# A DLL counts as RUNTIME, and its import library as ARCHIVE. With a generator expression, Visual
# Studio adds no folder for the configuration.
set_target_properties(${library} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
  LIBRARY_OUTPUT_DIRECTORY "${HEKLA_LIBRARY_DIR}" RUNTIME_OUTPUT_DIRECTORY "$<1:${HEKLA_LIBRARY_DIR}>")
install(TARGETS ${library} DESTINATION torch_hekla/lib)
