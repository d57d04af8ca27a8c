cuttle_library(cli USES apiserver brain demo dummy limb modbus PRIVATE CLI11::CLI11)
