# Each folder may use only those before it.
foreach(folder base sqlite net kube client runtime apiserver link driver mqtt opcua adaptor
               drivers/ble drivers/dummy drivers/modbus drivers/mqtt drivers/opcua brain limb inspect
               console deploy demo cli)
  add_subdirectory(${folder})
endforeach()
