# Each folder may use only those before it.
foreach(folder base net kube client runtime apiserver link driver adaptor drivers/dummy drivers/modbus
               brain limb demo cli)
  add_subdirectory(${folder})
endforeach()
