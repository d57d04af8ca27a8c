#pragma once

#include <memory>

#include "driver/driver.h"

namespace cuttle::opcua_device {

// Subscribes to OPCUADevices, and writes to them. Each has a session of its own.
std::unique_ptr<driver::Driver> make_driver();

}  // namespace cuttle::opcua_device
