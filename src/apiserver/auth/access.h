#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kube/resource.h"
#include "net/http.h"

namespace cuttle::apiserver {

struct User {
  std::string name;
  std::vector<std::string> groups;
};

// What a request asks for. One for anything but a resource has only a verb and a path.
struct Action {
  std::string verb;  // "list", "deletecollection"; for other paths, the method in lower case
  std::string path;
  kube::GroupVersion api;
  std::string resource;
  std::string subresource;
  kube::ObjectKey key;
};

// Knows a client by a certificate that the CA signed, or by the administrator's token.
class Authenticator {
 public:
  explicit Authenticator(std::string_view admin_token);

  std::optional<User> identify(const net::Request& request) const;

 private:
  std::string token_digest_;
};

class Authorizer {
 public:
  virtual ~Authorizer() = default;
  virtual bool allows(const User& user, const Action& action) const = 0;
};

// Allows the group system:masters everything, and others nothing.
class AdministratorsOnly final : public Authorizer {
 public:
  bool allows(const User& user, const Action& action) const override;
};

}  // namespace cuttle::apiserver
