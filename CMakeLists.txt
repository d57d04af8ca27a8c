cmake_minimum_required(VERSION 3.25)
project(cuttle VERSION 0.1.0 LANGUAGES CXX)

option(BUILD_TESTING "Build the tests" ON)
option(CUTTLE_SANITIZE "Build with ASan and UBSan" OFF)
option(CUTTLE_FUZZ "Build the libFuzzer targets" OFF)
option(CUTTLE_PRECOMPILE "Precompile the common headers" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/Embed.cmake)

add_subdirectory(src)
include(cmake/Install.cmake)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
