cmake_minimum_required(VERSION 3.25)
project(Slipway VERSION 0.1.0 DESCRIPTION "An OpenMP GPU offload runtime for stock Clang" LANGUAGES C CXX)

option(SLIPWAY_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SLIPWAY_HOST_ONLY "Build only the host library and its unit tests" OFF)
set(SLIPWAY_SANITIZE "" CACHE STRING "Sanitizers for host code, such as address,undefined")

include(cmake/Common.cmake)

add_subdirectory(src)
if(NOT SLIPWAY_HOST_ONLY)
  add_subdirectory(device)
  add_subdirectory(passes)
  add_subdirectory(tools)
endif()
if(SLIPWAY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
