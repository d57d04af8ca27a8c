#pragma once

#include "apiserver/auth/access.h"
#include "apiserver/endpoints/action.h"
#include "apiserver/registry/catalog.h"
#include "net/http.h"

namespace cuttle::apiserver {

// Answers a request: who asks, whether they may, then what the catalog serves at that path.
class Handler {
 public:
  Handler(const Catalog& catalog, Authenticator authenticator, const Authorizer& authorizer)
      : catalog_(catalog), authenticator_(std::move(authenticator)), authorizer_(authorizer) {}

  Task<net::Response> handle(Context ctx, net::Request request) const;

 private:
  Task<Outcome<net::Response>> route(Context ctx, const net::Request& request) const;
  Task<Outcome<net::Response>> serve_resource(rest::Call call, const net::Request& request,
                                              const Target& target, const Action& action) const;
  Outcome<net::Response> serve_document(const net::Request& request, const Target& target,
                                        const Action& action) const;

  const Catalog& catalog_;
  Authenticator authenticator_;
  const Authorizer& authorizer_;
};

}  // namespace cuttle::apiserver
