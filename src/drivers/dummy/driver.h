#pragma once

#include <memory>

#include "driver/driver.h"

namespace cuttle::dummy {

// Simulated devices, for trying Cuttle without hardware.
std::unique_ptr<driver::Driver> make_driver();

}  // namespace cuttle::dummy
