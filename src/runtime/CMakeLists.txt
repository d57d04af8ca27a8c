cuttle_library(runtime USES client PRIVATE PkgConfig::prometheus)
