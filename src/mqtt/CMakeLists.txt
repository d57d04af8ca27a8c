cuttle_library(mqtt USES driver net)
