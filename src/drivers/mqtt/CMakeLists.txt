cuttle_library(mqtt_device USES mqtt)
cuttle_embed(cuttle_mqtt_device cuttle::mqtt_device models models.yaml)
