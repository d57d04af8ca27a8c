cuttle_library(opcua USES net PRIVATE OpenSSL::Crypto)
