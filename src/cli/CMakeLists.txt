cuttle_library(cli USES apiserver brain demo dummy limb modbus PRIVATE CLI11::CLI11)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS CUTTLE_VERSION="${PROJECT_VERSION}")

add_executable(cuttle $<TARGET_OBJECTS:cuttle_cli>)
target_link_libraries(cuttle PRIVATE cuttle::cli)
set_target_properties(cuttle PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
