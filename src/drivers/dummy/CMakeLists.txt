cuttle_library(dummy USES driver)
cuttle_embed(cuttle_dummy cuttle::dummy models models.yaml)
