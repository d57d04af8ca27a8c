# Built with the tests, or when asked for by name.
add_executable(bench_meters meters.cpp)
set_target_properties(bench_meters PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
if(NOT BUILD_TESTING)
  set_target_properties(bench_meters PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
