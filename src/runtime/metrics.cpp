#include "runtime/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "net/http_server.h"

namespace cuttle::runtime {
namespace {

void add_sample(prometheus::MetricFamily& family, std::vector<prometheus::ClientMetric::Label> labels,
                std::size_t value) {
  const auto number = static_cast<double>(value);
  family.metric.push_back({.label = std::move(labels), .counter = {number}, .gauge = {number}});
}

std::vector<prometheus::MetricFamily> collect_metrics(const std::list<Controller>& controllers) {
  using enum prometheus::MetricType;
  prometheus::MetricFamily total{"controller_runtime_reconcile_total", "Reconciles, by result.", Counter, {}};
  prometheus::MetricFamily errors{
      "controller_runtime_reconcile_errors_total", "Failed reconciles.", Counter, {}};
  prometheus::MetricFamily active{"controller_runtime_active_workers", "Reconciles under way.", Gauge, {}};
  prometheus::MetricFamily limit{
      "controller_runtime_max_concurrent_reconciles", "The most at once.", Gauge, {}};
  for (const Controller& controller : controllers) {
    const prometheus::ClientMetric::Label name{"controller", controller.options().name};
    const Controller::Counts& counts = controller.counts();
    add_sample(total, {name, {"result", "success"}}, counts.succeeded);
    add_sample(total, {name, {"result", "requeue_after"}}, counts.rescheduled);
    add_sample(total, {name, {"result", "error"}}, counts.failed);
    add_sample(errors, {name}, counts.failed);
    add_sample(active, {name}, counts.active);
    add_sample(limit, {name}, controller.options().concurrency);
  }
  return {total, errors, active, limit};
}

}  // namespace

Task<net::Response> answer_metrics_request(const std::list<Controller>& controllers, Context /*ctx*/,
                                           net::Request request) {
  if (request.path() != "/metrics") {
    co_return net::plain_response(404, "only /metrics is served here");
  }
  co_return net::Response{.headers = {{"content-type", "text/plain; version=0.0.4; charset=utf-8"}},
                          .body = prometheus::TextSerializer().Serialize(collect_metrics(controllers))};
}

}  // namespace cuttle::runtime
