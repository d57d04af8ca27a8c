cuttle_library(inspect USES driver link)
