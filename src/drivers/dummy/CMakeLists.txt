cuttle_library(dummy USES driver)
