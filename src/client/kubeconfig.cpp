#include <map>

#include "base/json.h"
#include "base/text.h"
#include "client/config.h"
#include "kube/yaml.h"

namespace cuttle::client {
namespace {

// One cluster, user or context.
class Section {
 public:
  Section(Path file, std::string title, Json fields)
      : file_(std::move(file)), title_(std::move(title)), fields_(std::move(fields)) {}

  std::unexpected<Error> refuse(std::string_view field, std::string_view cause) const {
    return fail(Code::invalid, "{}: {}: {}: {}", file_.string(), title_, field, cause);
  }

  bool has(std::string_view field) const { return !at(fields_, field).is_null() && at(fields_, field) != ""; }

  Result<std::string> text(std::string_view field) const {
    if (has(field) && !at(fields_, field).is_string()) {
      return refuse(field, "must be text; put it in quotes");
    }
    return text_at(fields_, field);
  }

  Result<bool> flag(std::string_view field) const {
    if (has(field) && !at(fields_, field).is_boolean()) {
      return refuse(field, "must be true or false");
    }
    return at(fields_, field) == true;
  }

  // A relative path starts at the folder of the file that gives it.
  Result<Path> path(std::string_view field) const {
    return has(field) ? file_.parent_path() / TRY(text(field)) : Path();
  }

  // What `<field>-data` holds in base64, or else the file that `<field>` names.
  Result<std::string> pem(const std::string& field) const {
    const std::string data_field = field + "-data";
    if (!has(field) && !has(data_field)) {
      return "";
    }
    auto content = has(data_field) ? decode_base64(TRY(text(data_field))) : read_file(TRY(path(field)));
    return content ? content : refuse(has(data_field) ? data_field : field, content.error().message);
  }

 private:
  Path file_;
  std::string title_;
  Json fields_;
};

class MergedKubeconfig {
 public:
  Result<void> add(const Path& file) {
    files_ += (files_.empty() ? "" : ":") + file.string();
    const auto documents = TRY(within(file.string(), kube::parse_yaml(TRY(read_file(file)))));
    if (documents.empty()) {
      return {};
    }
    const Json& root = documents.front().value;
    if (!root.is_object() || (root.contains("kind") && at(root, "kind") != "Config")) {
      return fail(Code::invalid, "{}: line {}: not a kubeconfig", file.string(), documents.front().line);
    }
    for (const std::string type : {"cluster", "context", "user"}) {
      for (const Json& entry : as_array(at(root, type + "s"))) {
        const std::string name = text_at(entry, "name");
        sections_.try_emplace({type, name}, file, type + ' ' + quoted(name), at(entry, type));
      }
    }
    if (current_context_.empty()) {
      current_context_ = text_at(root, "current-context");
    }
    return {};
  }

  Result<Section> find(const std::string& type, const std::string& name) const {
    const auto found = sections_.find({type, name});
    if (found == sections_.end()) {
      return fail(Code::invalid, "{}: there is no {} named {}", files_, type, quoted(name));
    }
    return found->second;
  }

  Result<Section> current_context() const {
    if (current_context_.empty()) {
      return fail(Code::invalid, "{}: current-context is not set", files_);
    }
    return find("context", current_context_);
  }

  const std::string& files() const { return files_; }

 private:
  std::string files_;
  std::string current_context_;
  std::map<std::pair<std::string, std::string>, Section> sections_;
};

// Passing over one of these would connect by another route, or as someone else, than was asked.
Result<void> refuse_unsupported(const Section& section, std::initializer_list<std::string_view> fields) {
  for (const std::string_view field : fields) {
    if (section.has(field)) {
      return section.refuse(field, "is not supported");
    }
  }
  return {};
}

Result<void> read_cluster(const Section& cluster, Config& config) {
  TRY(refuse_unsupported(cluster, {"proxy-url"}));
  const auto server = net::parse_url(TRY(cluster.text("server")));
  if (!server) {
    return cluster.refuse("server", server.error().message);
  }
  config.server = *server;
  config.tls.ca_pem = TRY(cluster.pem("certificate-authority"));
  config.tls.server_name = TRY(cluster.text("tls-server-name"));
  config.tls.insecure = TRY(cluster.flag("insecure-skip-tls-verify"));
  if (config.tls.insecure && !config.tls.ca_pem.empty()) {
    return cluster.refuse("insecure-skip-tls-verify", "cannot go with a certificate authority");
  }
  return {};
}

Result<void> read_user(const Section& user, Config& config) {
  TRY(refuse_unsupported(user, {"exec", "auth-provider", "username", "as"}));
  config.token = TRY(user.text("token"));
  config.token_file = TRY(user.path("tokenFile"));
  config.tls.certificate_pem = TRY(user.pem("client-certificate"));
  config.tls.key_pem = TRY(user.pem("client-key"));
  if (config.tls.certificate_pem.empty() != config.tls.key_pem.empty()) {
    return user.refuse(config.tls.key_pem.empty() ? "client-key" : "client-certificate", "is missing");
  }
  return {};
}

}  // namespace

Result<Config> load_kubeconfig(std::span<const Path> files) {
  MergedKubeconfig merged;
  for (const Path& file : files) {
    TRY(merged.add(file));
  }
  const Section context = TRY(merged.current_context());
  Config config{.source = merged.files()};
  TRY(read_cluster(TRY(merged.find("cluster", TRY(context.text("cluster")))), config));
  if (context.has("user")) {
    TRY(read_user(TRY(merged.find("user", TRY(context.text("user")))), config));
  }
  if (context.has("namespace")) {
    config.default_namespace = TRY(context.text("namespace"));
  }
  return config;
}

}  // namespace cuttle::client
