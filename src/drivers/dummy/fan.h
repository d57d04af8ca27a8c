#pragma once

#include <memory>

#include "driver/driver.h"

namespace cuttle::dummy {

// A DummySpecialDevice or a DummyDevice: a fan that gains speed while it is on.
std::unique_ptr<driver::Session> open_fan();

}  // namespace cuttle::dummy
