cuttle_library(adaptor USES driver net PRIVATE protobuf::libprotobuf-lite)
