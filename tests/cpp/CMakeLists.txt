# The Python tests load this too.
if(UNIX)
  add_library(faulty_vulkan SHARED faults/faulty_vulkan.cpp)
  target_include_directories(faulty_vulkan SYSTEM PUBLIC "${HEKLA_VULKAN_HEADERS}")
  find_library(loader NAMES libvulkan.so.1 libvulkan.1.dylib HINTS "${HEKLA_VULKAN_HEADERS}/../lib"
               NO_CACHE)
  if(loader)
    cmake_path(GET loader FILENAME loader_name)
  else()
    set(loader_name libvulkan.so.1)
  endif()
  target_compile_definitions(faulty_vulkan PRIVATE "LOADER_PATH=\"${loader}\""
                             "LOADER_NAME=\"${loader_name}\"")
  target_link_libraries(faulty_vulkan PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endif()

# Tests of what the Python API cannot reach. The demo's environment has no GoogleTest.
# A system's copy that was found then must not outlast the arrival of the environment's own.
unset(GTest_DIR CACHE)
find_package(GTest CONFIG QUIET)
if(NOT GTest_FOUND)
  message(STATUS "GoogleTest was not found, so the C++ tests are not built")
  return()
endif()
if(LINUX)
  # An environment's libraries may need its own libstdc++, newer than the compiler's.
  add_link_options(LINKER:--allow-shlib-undefined)
endif()

file(GLOB test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(hekla_tests ${test_sources})
target_link_libraries(hekla_tests PRIVATE hekla_core GTest::gtest_main)
add_test(NAME hekla_tests COMMAND hekla_tests)

# Those that need a device.
if(UNIX)
  add_library(workload STATIC faults/workload.cpp)
  target_include_directories(workload PUBLIC .)
  target_link_libraries(workload PUBLIC hekla_core faulty_vulkan Threads::Threads)
  target_compile_definitions(workload PUBLIC "FAULTY_VULKAN=\"$<TARGET_FILE:faulty_vulkan>\"")

  add_executable(child_program faults/child_program.cpp)
  target_link_libraries(child_program PRIVATE workload)

  file(GLOB fault_sources CONFIGURE_DEPENDS faults/*_test.cpp)
  add_executable(hekla_fault_tests ${fault_sources} faults/fixture.cpp)
  target_link_libraries(hekla_fault_tests PRIVATE workload GTest::gtest_main)
  target_compile_definitions(hekla_fault_tests PRIVATE
                             "CHILD_PROGRAM=\"$<TARGET_FILE:child_program>\"")
  add_dependencies(hekla_fault_tests child_program)
  add_test(NAME hekla_fault_tests COMMAND hekla_fault_tests)
  set_tests_properties(hekla_fault_tests PROPERTIES TIMEOUT 900)
endif()
