cuttle_test(driver cuttle::driver)
