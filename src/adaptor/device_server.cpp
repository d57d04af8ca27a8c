#include "adaptor/device_server.h"

#include "adaptor/protocol.h"
#include "adaptor/reporter.h"
#include "base/backoff.h"
#include "base/exceptions.h"
#include "base/log.h"
#include "base/text.h"

namespace cuttle::adaptor {
namespace {

constexpr std::string_view model_group = "devices.edge.cattle.io";
constexpr Duration first_retry = 250ms;
constexpr Duration slowest_retry = 5s;

// A request, decoded and checked.
struct Order {
  driver::Device device;
  std::string api_version;
};

Result<Order> read_order(std::string_view bytes) {
  ConnectRequest request = TRY(decode_connect_request(bytes));
  if (request.kind.empty()) {
    return fail(Code::invalid, "the request names no model");
  }
  if (split(request.api_version, '/').front() != model_group) {
    return fail(Code::invalid, "the model {} is not of the group {}", quoted(request.api_version),
                model_group);
  }
  Json object = TRY(within("the device", parse_json(request.device)));
  driver::Device device{.kind = std::move(request.kind),
                        .namespace_name = text_at(object, "metadata", "namespace"),
                        .name = text_at(object, "metadata", "name"),
                        .references = std::move(request.references)};
  if (device.name.empty() || device.namespace_name.empty()) {
    return fail(Code::invalid, "the device needs metadata.name and metadata.namespace");
  }
  device.spec = std::move(object["spec"]);
  return Order{std::move(device), std::move(request.api_version)};
}

Json identity_of(const Order& order) {
  return {{"apiVersion", order.api_version},
          {"kind", order.device.kind},
          {"metadata", {{"name", order.device.name}, {"namespace", order.device.namespace_name}}}};
}

// Tells two orders apart without keeping either.
std::string digest_of(const Order& order) {
  Json references = Json::object();
  for (const auto& [name, items] : order.device.references) {
    Json& encoded = references[name];
    for (const auto& [item, bytes] : items) {
      encoded[item] = encode_base64(bytes);
    }
  }
  return sha256_hex(to_text(identity_of(order)) + to_text(references) + to_text(order.device.spec));
}

class DeviceServer {
 public:
  DeviceServer(const Context& ctx, net::GrpcCall& call, driver::Driver& driver)
      : call_(call), driver_(driver), reporter_(ctx, call) {}

  Task<Result<void>> serve(Context ctx) {
    Result<void> status;
    try {
      status = co_await take_requests(ctx);
    } catch (...) {
      status = fail(current_exception_error());
    }
    co_await stop_driving();
    session_.reset();
    co_await reporter_.stop();
    co_return status;
  }

 private:
  Task<Result<void>> take_requests(Context ctx) {
    while (auto request = CO_TRY(co_await call_.receive(ctx))) {
      CO_TRY(co_await obey(ctx, CO_TRY(read_order(*request))));
      reporter_.answer();
    }
    co_return {};
  }

  Task<Result<void>> obey(Context ctx, Order order) {
    std::string digest = digest_of(order);
    if (digest == digest_) {
      co_return {};
    }
    digest_ = std::move(digest);
    co_await stop_driving();
    CO_TRY(configure(order.device));
    reporter_.start_over(identity_of(order));
    driving_.emplace(ctx);
    driving_->spawn(drive(driving_->context()));
    co_return {};
  }

  Result<void> configure(const driver::Device& device) {
    const std::string key = device.namespace_name + '/' + device.name;
    if (device.kind != kind_ || key != key_) {
      session_.reset();
      session_ = driver_.open(device.kind);
      kind_ = device.kind;
      key_ = key;
    }
    if (!session_) {
      return fail(Code::invalid, "the {} adaptor does not know the kind {}", driver_.id(),
                  quoted(device.kind));
    }
    if (const auto taken = session_->configure(device); !taken) {
      const bool precondition = taken.error().code == Code::failed_precondition;
      return fail({precondition ? Code::failed_precondition : Code::invalid, taken.error().message});
    }
    if (!at(device.spec, "extension", "mqtt").is_null()) {
      log::warn("spec.extension.mqtt is not acted on", {{"device", key_}});
    }
    return {};
  }

  Task<void> drive(Context ctx) {
    Backoff retry(first_retry, slowest_retry);
    for (;;) {
      const Instant started = ctx.now();
      Result<void> outcome;
      try {
        outcome = co_await session_->run(ctx, reporter_);
      } catch (...) {
        outcome = fail(current_exception_error());
      }
      if (ctx.stop_requested()) {
        co_return;
      }
      // A device that fails right after each reading keeps backing off.
      if (reporter_.healthy() && ctx.now() - started >= slowest_retry) {
        retry.reset();
      }
      const std::string cause = outcome ? "the driver let go of the device" : outcome.error().message;
      if (reporter_.report_error(cause)) {
        log::warn("device lost", {{"device", key_}, {"error", cause}});
      }
      if (!co_await sleep_for(ctx, retry.next())) {
        co_return;
      }
    }
  }

  Task<void> stop_driving() {
    if (driving_) {
      co_await driving_->stop();
    }
  }

  net::GrpcCall& call_;
  driver::Driver& driver_;
  Reporter reporter_;
  std::unique_ptr<driver::Session> session_;
  std::string kind_;
  std::string key_;  // namespace/name
  std::string digest_;
  std::optional<TaskGroup> driving_;
};

}  // namespace

Task<Result<void>> serve_device(Context ctx, net::GrpcCall& call, driver::Driver& driver) {
  DeviceServer server(ctx, call, driver);
  co_return co_await server.serve(ctx);
}

}  // namespace cuttle::adaptor
