cuttle_library(driver USES kube)
cuttle_embed(cuttle_driver cuttle::driver shared_schemas schemas.yaml)
set_source_files_properties(model.cpp PROPERTIES COMPILE_DEFINITIONS CUTTLE_VERSION="${PROJECT_VERSION}")
