# A program of its own, built against an installed Hekla; see docs/guide/libtorch.md.
cmake_minimum_required(VERSION 3.25)
project(classify LANGUAGES CXX)

find_package(Hekla 0.1 REQUIRED)
add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE Hekla::hekla)
