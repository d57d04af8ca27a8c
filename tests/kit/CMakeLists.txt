# Holds the examples to our warnings, and to clang-tidy. tests/e2e/test_kit.py builds them as a user does.
add_library(kit_examples OBJECT "${PROJECT_SOURCE_DIR}/examples/adaptor/main.cpp"
                                "${PROJECT_SOURCE_DIR}/examples/controller/main.cpp")
set_target_properties(kit_examples PROPERTIES UNITY_BUILD OFF)
target_link_libraries(kit_examples PRIVATE cuttle::adaptor cuttle::runtime)
