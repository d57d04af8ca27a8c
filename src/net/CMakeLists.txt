cuttle_library(net USES base PRIVATE Boost::headers OpenSSL::SSL PkgConfig::nghttp2)
