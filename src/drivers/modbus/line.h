#pragma once

#include <cstdint>
#include <memory>

#include "base/context.h"
#include "drivers/modbus/pdu.h"
#include "net/address.h"

namespace cuttle::modbus {

// Carries one request at a time to the units at one endpoint. It knows framing, and no policy.
class Line {
 public:
  virtual ~Line() = default;

  virtual bool is_open() const = 0;
  virtual Task<Result<void>> open(Context ctx) = 0;
  virtual void close() = 0;

  // The unit's reply to this very request. Code::timed_out means that none came. A failure that
  // leaves the line broken or out of step also closes it.
  virtual Task<Result<Bytes>> exchange(Context ctx, std::uint8_t unit, Bytes request) = 0;
};

std::unique_ptr<Line> make_tcp_line(net::HostPort address);

}  // namespace cuttle::modbus
