cuttle_test(runtime cuttle::runtime)
