#pragma once

#include "adaptor/extension_setup.h"
#include "base/token_bucket.h"
#include "driver/driver.h"
#include "net/grpc.h"

namespace cuttle::adaptor {

// Serves one Connect stream with a session of the driver, and gives the stream's status.
// The session is gone by the time it ends.
Task<Result<void>> serve_device(Context ctx, net::GrpcCall& call, driver::Driver& driver,
                                const ExtensionSetup& extensions, TokenBucket& turns);

}  // namespace cuttle::adaptor
