cuttle_library(driver USES kube)
