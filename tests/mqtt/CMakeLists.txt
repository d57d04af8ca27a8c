cuttle_test(mqtt cuttle::mqtt)
