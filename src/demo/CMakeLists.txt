cuttle_library(demo USES client link modbus)
