# Each folder may use only those before it.
foreach(folder base sqlite net kube client runtime apiserver link driver mqtt opcua adaptor
               drivers/ble drivers/dummy drivers/modbus drivers/mqtt drivers/opcua brain limb inspect
               console deploy demo cli)
  add_subdirectory(${folder})
endforeach()

# Where the time goes: JSON, schemas and storage.
foreach(name base kube apiserver)
  target_compile_options(cuttle_${name} PRIVATE $<$<CONFIG:Release>:-O2>)
endforeach()

# The linker keeps the first copy of a template that it meets. With what the long-lived processes run in front,
# those copies lie together, and the pages of the API server and of the commands are never brought in.
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  set(front base net kube client runtime link driver adaptor limb brain)
  list(TRANSFORM front REPLACE "(.+)" "$<TARGET_FILE:cuttle_\\1>")
  target_link_options(cuttle PRIVATE LINKER:-z,keep-text-section-prefix LINKER:--whole-archive ${front}
                                     LINKER:--no-whole-archive)
endif()
