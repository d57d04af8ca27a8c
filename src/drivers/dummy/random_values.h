#pragma once

#include <memory>

#include "driver/driver.h"

namespace cuttle::dummy {

// A DummyProtocolDevice: nested properties that take new random values every two seconds.
std::unique_ptr<driver::Session> open_random_values();

}  // namespace cuttle::dummy
