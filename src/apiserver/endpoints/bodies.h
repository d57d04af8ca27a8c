#pragma once

#include <functional>

#include "apiserver/endpoints/options.h"
#include "net/http.h"

// Reads a request's body.
namespace cuttle::apiserver {

inline constexpr std::size_t max_body_bytes = std::size_t{3} << 20U;

// By its Content-Type. An empty body is null.
Outcome<Json> parse_body(const net::Request& request);

// The same, but an object of a built-in kind may also come as protobuf.
Outcome<Json> parse_object(const net::Request& request, const Kind& kind);

// Gives the patched object.
using Patch = std::function<Outcome<Json>(const Json& present)>;

// `kind` must outlive the patch.
Outcome<Patch> parse_patch(const net::Request& request, const Kind& kind);

// The media types of the patches that `kind` takes.
std::vector<std::string_view> patch_types(const Kind& kind);

// decode(), reporting unknown fields as the client asked.
Outcome<> decode_for(rest::Call& call, const Kind& kind, Json& object, FieldValidation validation);

// Makes the object's namespace and name agree with the URL's, or refuses. A URL without a name takes the
// object's.
Outcome<> settle_key(rest::Call& call, Json& object);

}  // namespace cuttle::apiserver
