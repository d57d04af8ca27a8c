cuttle_library(apiserver USES kube net PRIVATE OpenSSL::Crypto SQLite::SQLite3)
