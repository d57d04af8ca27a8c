#pragma once

#include "driver/driver.h"
#include "driver/field.h"
#include "opcua/settings.h"

namespace cuttle::opcua_device {

// Reads `spec.protocol`, which gives all the settings but the timeout and the session's name.
Result<opcua::Settings> read_protocol(const driver::Field& protocol, const driver::References& references);

}  // namespace cuttle::opcua_device
