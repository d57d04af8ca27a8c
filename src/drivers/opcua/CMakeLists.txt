cuttle_library(opcua_device USES driver opcua)
cuttle_embed(cuttle_opcua_device cuttle::opcua_device models models.yaml)
