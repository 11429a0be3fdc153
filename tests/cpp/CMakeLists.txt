# Tests of what the Python API cannot reach. The demo's environment has no GoogleTest.
find_package(GTest CONFIG QUIET)
if(NOT GTest_FOUND)
  message(STATUS "GoogleTest was not found, so the C++ tests are not built")
  return()
endif()

file(GLOB test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(hekla_tests ${test_sources})
target_link_libraries(hekla_tests PRIVATE hekla_core GTest::gtest_main)
add_test(NAME hekla_tests COMMAND hekla_tests)
if(LINUX)
  # An environment's libraries may need its own libstdc++, newer than the compiler's.
  target_link_options(hekla_tests PRIVATE LINKER:--allow-shlib-undefined)
endif()
