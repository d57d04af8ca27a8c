cuttle_library(modbus USES driver net)
