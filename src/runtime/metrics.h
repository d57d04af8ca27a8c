#pragma once

#include <list>

#include "net/http.h"
#include "runtime/controller.h"

namespace cuttle::runtime {

// Answers GET /metrics in Prometheus' text format, under controller-runtime's names.
Task<net::Response> answer_metrics_request(const std::list<Controller>& controllers, Context ctx,
                                           net::Request request);

}  // namespace cuttle::runtime
