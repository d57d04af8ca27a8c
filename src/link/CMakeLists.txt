cuttle_library(link USES kube)
