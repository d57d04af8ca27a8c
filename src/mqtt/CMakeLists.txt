cuttle_library(mqtt USES driver net PRIVATE $<BUILD_INTERFACE:Boost::headers>)
