#include "net/http_server.h"

#include "base/exceptions.h"
#include "base/log.h"
#include "base/task_group.h"
#include "base/text.h"
#include "net/framing.h"
#include "net/http1.h"
#include "net/http2.h"

namespace cuttle::net {
namespace {

constexpr std::uint32_t max_streams_per_client = 2048;

// How long a refused client may go on sending. One that is cut off early never reads the refusal.
constexpr Duration linger_timeout = 10s;

// What every connection of one server is given.
struct Site {
  HttpServerOptions options;
  HttpHandler handler;
};

bool expects_continue(const Headers& headers) { return to_lower(headers.get("expect")) == "100-continue"; }

Error body_too_large(const Site& site) {
  return {Code::exhausted,
          fmt::format("the request's body is larger than {} bytes", site.options.max_body_size)};
}

Task<Response> call_handler(Context ctx, const Site& site, Request request) {
  if (const auto valid = request.check(); !valid) {
    co_return site.options.error_response(400, valid.error().message);
  }
  Error failure;
  try {
    Response response = co_await site.handler(ctx, std::move(request));
    const auto valid = response.headers.check();
    if (valid) {
      co_return response;
    }
    failure = valid.error();
  } catch (...) {
    failure = current_exception_error();
  }
  log::error("cannot answer a request", {{"error", failure.message}});
  co_return site.options.error_response(500, "internal error");
}

Task<Result<std::string>> next_piece(Context ctx, BodyStream& body) {
  try {
    co_return co_await body.next(std::move(ctx));
  } catch (...) {
    const Error failure = current_exception_error();
    log::error("cannot finish a response", {{"error", failure.message}});
    co_return fail(failure);
  }
}

// Settles a response's length, and drops a body that must not be sent.
void frame_response(Response& response, bool headers_only) {
  remove_framing(response.headers);
  const bool bodiless = response.status == 204 || response.status == 304;
  if (!bodiless && !response.stream) {
    response.headers.add("content-length", std::to_string(response.body.size()));
  }
  if (bodiless || headers_only || response.stream) {
    response.body.clear();
  }
  if (bodiless || headers_only) {
    response.stream.reset();
  }
}

class Http1Connection {
 public:
  Http1Connection(const Site& site, Stream& stream, const std::optional<PeerIdentity>& peer)
      : site_(site), stream_(stream), peer_(peer) {}

  Task<void> run(Context ctx) {
    while (keep_alive_) {
      const auto first = co_await stream_.read_some(ctx.with_timeout(site_.options.idle_timeout));
      if (!first || first->empty()) {
        co_return;
      }
      stream_.unread(*first);
      co_await serve_request(ctx);
    }
  }

 private:
  Task<void> serve_request(Context ctx) {
    const Context reading = ctx.with_timeout(site_.options.read_timeout);
    const auto reader = read_http1_request(stream_);
    auto head = co_await reader->read_head(reading);
    if (!head) {
      co_return co_await refuse(ctx, head.error(), 431);
    }
    keep_alive_ = head->keep_alive && !head->is_http10;
    chunks_allowed_ = !head->is_http10;
    headers_only_ = head->method == "HEAD";
    auto body = co_await read_body(reading, *head, *reader);
    if (!body) {
      co_return co_await refuse(ctx, body.error(), 413);
    }

    TaskGroup exchange(ctx);
    exchange.spawn(stop_on_hang_up(exchange));
    Response response = co_await call_handler(exchange.context(), site_,
                                              {std::move(head->method), std::move(head->target),
                                               std::move(head->headers), *std::move(body), peer_});
    if (!co_await write_response(ctx, exchange.context(), std::move(response))) {
      keep_alive_ = false;
    }
    co_await exchange.stop();
  }

  Task<Result<std::string>> read_body(Context ctx, const Http1Head& head, Http1Reader& reader) {
    if (head.content_length > site_.options.max_body_size) {
      co_return fail(body_too_large(site_));
    }
    if (!reader.done() && !head.is_http10 && expects_continue(head.headers)) {
      CO_TRY(co_await stream_.write(ctx, "HTTP/1.1 100 Continue\r\n\r\n"));
    }
    co_return co_await read_all(ctx, reader, site_.options.max_body_size);
  }

  // Keeps what the client sends ahead, up to a point; past it, a failed write will tell.
  Task<void> stop_on_hang_up(TaskGroup& exchange) {
    std::string ahead;
    while (ahead.size() < max_header_size && !exchange.context().stop_requested()) {
      const auto more = co_await stream_.read_some(exchange.context());
      if (more && !more->empty()) {
        ahead += *more;
      } else {
        exchange.request_stop();
      }
    }
    stream_.unread(ahead);
  }

  Task<Result<void>> write_response(Context ctx, Context exchange, Response response) {
    frame_response(response, headers_only_);
    if (response.stream && chunks_allowed_) {
      response.headers.add("transfer-encoding", "chunked");
    }
    if (!keep_alive_) {
      response.headers.add("connection", "close");
    }
    CO_TRY(co_await write_http1_message(ctx.with_timeout(site_.options.write_timeout), stream_,
                                        format_http1_head(response.status, response.headers), response.body));
    for (bool more = response.stream != nullptr; more;) {
      std::string piece = CO_TRY(co_await next_piece(exchange, *response.stream));
      more = !piece.empty();
      if (chunks_allowed_) {
        piece = fmt::format("{:x}\r\n{}\r\n", piece.size(), piece);
      }
      CO_TRY(co_await stream_.write(ctx.with_timeout(site_.options.write_timeout), piece));
    }
    co_return {};
  }

  Task<void> refuse(Context ctx, Error error, int status_if_too_large) {
    keep_alive_ = false;
    if (error.code != Code::invalid && error.code != Code::exhausted) {
      co_return;
    }
    const int status = error.code == Code::exhausted ? status_if_too_large : 400;
    std::ignore = co_await write_response(ctx, ctx, site_.options.error_response(status, error.message));
    stream_.close_write();
    const Context lingering = ctx.with_timeout(linger_timeout);
    while (!(co_await stream_.read_some(lingering)).value_or("").empty()) {
    }
  }

  const Site& site_;
  Stream& stream_;
  const std::optional<PeerIdentity>& peer_;
  bool keep_alive_ = true;
  bool chunks_allowed_ = true;
  bool headers_only_ = false;
};

Request to_request(const Headers& received) {
  Request request{.method = std::string(received.get(":method")),
                  .target = std::string(received.get(":path"))};
  for (const auto& [name, value] : received) {
    if (name == ":authority" || !name.starts_with(':')) {
      request.headers.add(name == ":authority" ? "host" : name, value);
    }
  }
  return request;
}

// Reads a request, and sends its response's headers and any whole body. Gives a streamed body.
Task<Result<std::unique_ptr<BodyStream>>> begin_http2_response(Context ctx, const Site& site,
                                                               Http2Stream& stream,
                                                               const std::optional<PeerIdentity>& peer) {
  Request request = to_request(CO_TRY(co_await stream.read_headers(ctx)));
  const bool headers_only = request.method == "HEAD";
  auto body =
      co_await read_all(ctx.with_timeout(site.options.read_timeout), stream, site.options.max_body_size);
  Response response;
  if (body) {
    request.body = *std::move(body);
    request.peer = peer;
    response = co_await call_handler(ctx, site, std::move(request));
  } else if (body.error().code == Code::exhausted) {
    const Context lingering = ctx.with_timeout(linger_timeout);
    while (!(co_await stream.next(lingering)).value_or("").empty()) {
    }
    response = site.options.error_response(413, body_too_large(site).message);
  } else {
    co_return fail(body.error());
  }

  frame_response(response, headers_only);
  Headers headers{{":status", std::to_string(response.status)}};
  for (const auto& [name, value] : response.headers) {
    headers.add(name, value);
  }
  stream.respond(headers);
  stream.send(std::move(response.body));
  co_return std::move(response.stream);
}

// Returning early resets the stream.
Task<void> serve_http2_stream(Context ctx, const Site& site, Http2StreamPtr stream,
                              const std::optional<PeerIdentity>& peer) {
  const auto body = co_await begin_http2_response(ctx, site, *stream, peer);
  if (!body) {
    co_return;
  }
  while (*body) {
    auto piece = co_await next_piece(ctx, **body);
    if (!piece) {
      co_return;
    }
    if (piece->empty()) {
      break;
    }
    stream->send(*std::move(piece));
    if (!co_await stream->flush(ctx.with_timeout(site.options.write_timeout))) {
      co_return;
    }
  }
  stream->finish();
  std::ignore = co_await stream->flush(ctx.with_timeout(site.options.write_timeout));
}

Task<void> serve_http2(Context ctx, const Site& site, TlsConnection connection) {
  const Http2Options options{.max_streams = max_streams_per_client,
                             .write_timeout = site.options.write_timeout,
                             .idle_timeout = site.options.idle_timeout};
  Http2Session session(ctx.loop(), std::move(connection.stream), options,
                       [&site, &connection](Context stream_ctx, Http2StreamPtr stream) {
                         return serve_http2_stream(std::move(stream_ctx), site, std::move(stream),
                                                   connection.peer);
                       });
  std::ignore = co_await session.run(ctx);
}

Task<void> serve_client(Context ctx, const Site& site, StreamPtr stream) {
  Result<TlsConnection> connection = TlsConnection{.stream = std::move(stream)};
  if (site.options.tls) {
    connection = co_await site.options.tls->handshake(ctx.with_timeout(site.options.handshake_timeout),
                                                      std::move(connection->stream), {"h2", "http/1.1"});
  }
  if (!connection) {
    log::debug("cannot serve a client", {{"error", connection.error().message}});
  } else if (connection->protocol == "h2") {
    co_await serve_http2(ctx, site, *std::move(connection));
  } else {
    co_await Http1Connection(site, *connection->stream, connection->peer).run(ctx);
  }
}

}  // namespace

Response plain_response(int status, std::string_view message) {
  return {.status = status,
          .headers = {{"content-type", "text/plain; charset=utf-8"}, {"x-content-type-options", "nosniff"}},
          .body = std::string(message) + '\n'};
}

Task<void> serve_http(Context ctx, ListenerPtr listener, HttpServerOptions options, HttpHandler handler) {
  const Site site{std::move(options), std::move(handler)};
  co_await serve_connections(ctx, std::move(listener), site.options.max_connections,
                             [&site](Context client_ctx, StreamPtr stream) {
                               return serve_client(std::move(client_ctx), site, std::move(stream));
                             });
}

}  // namespace cuttle::net
