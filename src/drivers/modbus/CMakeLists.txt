cuttle_library(modbus USES driver net)
cuttle_embed(cuttle_modbus cuttle::modbus models models.yaml)
