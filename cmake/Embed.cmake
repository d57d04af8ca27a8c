# cuttle_embed(<target> <namespace> <function> <file>...)
#
# Compiles text files into <target> as `std::span<const EmbeddedFile> <namespace>::<function>()`,
# which the target declares in a header of its own.
function(cuttle_embed target namespace function)
  cuttle_write_embedded(${namespace} ${function} ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  target_sources(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp")
endfunction()

# The same for files that the build itself makes. Their paths are absolute.
function(cuttle_embed_built target namespace function)
  add_custom_command(
    OUTPUT ${function}.cpp
    COMMAND "${CMAKE_COMMAND}" -Dnamespace=${namespace} -Dfunction=${function} "-Dfiles=${ARGN}"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    DEPENDS ${ARGN}
    VERBATIM)
  target_sources(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp")
endfunction()

function(cuttle_write_embedded namespace function)
  set(entries "")
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file)
    cmake_path(GET file FILENAME name)
    file(READ "${file}" text)
    string(APPEND entries "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded.cpp.in" ${function}.cpp @ONLY)
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  cmake_policy(VERSION 3.25)
  cuttle_write_embedded(${namespace} ${function} ${files})
endif()
