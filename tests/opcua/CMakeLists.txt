cuttle_test(opcua cuttle::opcua OpenSSL::Crypto)
