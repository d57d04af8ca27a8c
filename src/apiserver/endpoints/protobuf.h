#pragma once

#include <string_view>

#include "base/json.h"

namespace cuttle::apiserver {

// Reads an object in Kubernetes' protobuf envelope. `schema` gives each member's field number as
// x-protobuf-field. Code::unsupported means that a field without one is set.
Result<Json> parse_protobuf_object(std::string_view bytes, const Json& schema);

}  // namespace cuttle::apiserver
