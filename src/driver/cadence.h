#pragma once

#include "base/time.h"

namespace cuttle::driver {

// The first of `beat + period`, `beat + 2 * period`, ... that lies after `now`. Work that is timed so
// does not drift, and skips the beats that it missed instead of catching up in a burst.
constexpr Instant next_beat(Instant beat, Duration period, Instant now) {
  return after(now - (now - beat) % period, period);
}

}  // namespace cuttle::driver
