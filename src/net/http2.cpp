#include "net/http2.h"

#include <limits>
#include <vector>

#include <nghttp2/nghttp2.h>

#include "net/framing.h"

namespace cuttle::net {
namespace {

// Streams' own windows bound what is buffered, so the connection's need only never run out.
constexpr std::int32_t connection_window = 1 << 30;
constexpr std::size_t frames_per_write = std::size_t{64} << 10U;

std::string_view chars_of(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

// Points into `headers`; nghttp2 copies what it is given.
std::vector<nghttp2_nv> to_pairs(const Headers& headers) {
  const auto bytes = [](const std::string& text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  std::vector<nghttp2_nv> pairs;
  for (const auto& [name, value] : headers) {
    pairs.push_back({bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
  }
  return pairs;
}

bool ends_stream(const nghttp2_frame& frame) {
  return (frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA) &&
         (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

}  // namespace

// What nghttp2 calls while it reads or writes frames. A stream that is not found has been dropped.
struct Http2Session::Callbacks {
  static Http2Session& self(void* session) { return *static_cast<Http2Session*>(session); }

  static int begin_headers(nghttp2_session* /*engine*/, const nghttp2_frame* frame, void* data) {
    Http2Session& session = self(data);
    session.header_block_size_ = 0;
    if (frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST) {
      session.arriving_ = std::make_unique<Http2Stream>();
      session.attach(*session.arriving_, frame->hd.stream_id);
    }
    return 0;
  }

  static int header(nghttp2_session* /*engine*/, const nghttp2_frame* frame, const std::uint8_t* name,
                    std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                    std::uint8_t /*flags*/, void* data) {
    constexpr std::size_t field_overhead = 32;  // as HTTP/2 counts it
    Http2Session& session = self(data);
    session.header_block_size_ += name_size + value_size + field_overhead;
    if (session.header_block_size_ > max_header_size) {
      return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    if (Http2Stream* stream = session.find(frame->hd.stream_id)) {
      Headers& block = stream->has_headers_ ? stream->trailers_ : stream->headers_;
      block.add(chars_of(name, name_size), chars_of(value, value_size));
    }
    return 0;
  }

  static int frame_received(nghttp2_session* /*engine*/, const nghttp2_frame* frame, void* data) {
    Http2Session& session = self(data);
    if (frame->hd.type == NGHTTP2_SETTINGS) {
      session.greeted_ = true;
      session.greeted_or_closed_.notify_all();
    }
    note_farewell(session, *frame);
    Http2Stream* stream = session.find(frame->hd.stream_id);
    if (stream == nullptr) {
      return 0;
    }
    if (frame->hd.type == NGHTTP2_HEADERS && stream->headers_.get(":status").starts_with('1')) {
      stream->headers_ = {};  // the real response is still to come
    } else if (frame->hd.type == NGHTTP2_HEADERS) {
      stream->has_headers_ = true;
    }
    stream->peer_finished_ |= ends_stream(*frame);
    stream->changed_.notify_all();
    if (stream == session.arriving_.get() && stream->has_headers_) {
      session.start_handler(std::move(session.arriving_));
    }
    return 0;
  }

  static int data_received(nghttp2_session* engine, std::uint8_t /*flags*/, std::int32_t id,
                           const std::uint8_t* bytes, std::size_t size, void* data) {
    nghttp2_session_consume_connection(engine, size);
    if (Http2Stream* stream = self(data).find(id)) {
      stream->incoming_ += chars_of(bytes, size);
    }
    return 0;
  }

  static ssize_t data_wanted(nghttp2_session* engine, std::int32_t id, std::uint8_t* buffer,
                             std::size_t capacity, std::uint32_t* flags, nghttp2_data_source* /*source*/,
                             void* data) {
    Http2Stream* stream = self(data).find(id);
    if (stream == nullptr || stream->flushed()) {
      return NGHTTP2_ERR_DEFERRED;
    }
    const std::size_t size = stream->outgoing_.copy(reinterpret_cast<char*>(buffer), capacity, stream->sent_);
    stream->sent_ += size;
    if (stream->sent_ == stream->outgoing_.size()) {
      std::string().swap(stream->outgoing_);
      stream->sent_ = 0;
      stream->changed_.notify_all();
    }
    if (stream->outgoing_.empty() && stream->finishing_) {
      *flags |= NGHTTP2_DATA_FLAG_EOF;
      if (const auto trailers = to_pairs(stream->own_trailers_); !trailers.empty()) {
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        nghttp2_submit_trailer(engine, id, trailers.data(), trailers.size());
      }
    }
    return static_cast<ssize_t>(size);
  }

  static int frame_sent(nghttp2_session* /*engine*/, const nghttp2_frame* frame, void* data) {
    note_farewell(self(data), *frame);
    if (Http2Stream* stream = self(data).find(frame->hd.stream_id);
        stream != nullptr && ends_stream(*frame)) {
      stream->finished_ = true;
      stream->changed_.notify_all();
    }
    return 0;
  }

  // A response's headers were too large, say. Nothing else would end its stream.
  static int frame_not_sent(nghttp2_session* engine, const nghttp2_frame* frame, int /*error*/, void* data) {
    if (frame->hd.type == NGHTTP2_HEADERS && self(data).handler_ &&
        self(data).find(frame->hd.stream_id) != nullptr) {
      nghttp2_submit_rst_stream(engine, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_INTERNAL_ERROR);
    }
    return 0;
  }

  static int stream_closed(nghttp2_session* /*engine*/, std::int32_t id, std::uint32_t error, void* data) {
    Http2Session& session = self(data);
    if (Http2Stream* stream = session.find(id)) {
      stream->refused_ = error == NGHTTP2_REFUSED_STREAM;
      session.detach(
          *stream, {Code::unavailable, fmt::format("{}: the stream was closed ({})", session.stream_->peer(),
                                                   nghttp2_http2_strerror(error))});
    }
    return 0;
  }

  static void note_farewell(Http2Session& session, const nghttp2_frame& frame) {
    if (frame.hd.type == NGHTTP2_GOAWAY && frame.goaway.error_code != NGHTTP2_NO_ERROR) {
      session.farewell_ = fmt::format("HTTP/2 failed ({})", nghttp2_http2_strerror(frame.goaway.error_code));
    }
  }

  static nghttp2_session* new_engine(Http2Session& session) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_option* options = nullptr;
    ensure(nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&options) == 0,
           "there is memory for an HTTP/2 session");
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, frame_received);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, data_received);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, frame_sent);
    nghttp2_session_callbacks_set_on_frame_not_send_callback(callbacks, frame_not_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, stream_closed);
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);
    // An honest client may cancel every stream that it has, and soon do so again.
    const std::uint64_t streams = std::max(session.options_.max_streams, 1000U);
    nghttp2_option_set_stream_reset_rate_limit(options, 4 * streams, streams);

    nghttp2_session* engine = nullptr;
    const auto make = session.handler_ ? nghttp2_session_server_new2 : nghttp2_session_client_new2;
    ensure(make(&engine, callbacks, &session, options) == 0, "there is memory for an HTTP/2 session");
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    return engine;
  }

  static constexpr nghttp2_data_provider body_source{.source = {}, .read_callback = data_wanted};
};

Http2Stream::~Http2Stream() {
  if (Http2Session* session = session_) {
    // A server that has said everything may ask the client to stop sending, and that is no error.
    const auto reason = session->handler_ && finished_ ? NGHTTP2_NO_ERROR : NGHTTP2_CANCEL;
    nghttp2_submit_rst_stream(session->engine_, NGHTTP2_FLAG_NONE, id_,
                              refused_ ? NGHTTP2_REFUSED_STREAM : reason);
    session->detach(*this, {});
    session->wake_writer();
  }
}

Task<Result<Headers>> Http2Stream::read_headers(Context ctx) {
  while (!has_headers_) {
    CO_TRY(session_ != nullptr ? co_await changed_.wait(ctx) : fail(close_reason_));
  }
  co_return std::exchange(headers_, {});
}

Task<Result<std::string>> Http2Stream::next(Context ctx) {
  while (incoming_.empty() && !peer_finished_) {
    CO_TRY(session_ != nullptr ? co_await changed_.wait(ctx) : fail(close_reason_));
  }
  if (session_ != nullptr) {
    nghttp2_session_consume_stream(session_->engine_, id_, incoming_.size());
    session_->wake_writer();
  }
  co_return std::exchange(incoming_, {});
}

void Http2Stream::respond(const Headers& headers) {
  if (session_ != nullptr) {
    const auto pairs = to_pairs(headers);
    nghttp2_submit_response(session_->engine_, id_, pairs.data(), pairs.size(),
                            &Http2Session::Callbacks::body_source);
    session_->wake_writer();
  }
}

void Http2Stream::send(std::string bytes) {
  ensure(!finishing_, "nothing is sent on a finished stream");
  outgoing_ = outgoing_.empty() ? std::move(bytes) : std::move(outgoing_) + bytes;
  resume_sending();
}

void Http2Stream::finish(Headers trailers) {
  finishing_ = true;
  own_trailers_ = std::move(trailers);
  resume_sending();
}

Task<Result<void>> Http2Stream::flush(Context ctx) {
  while (!flushed()) {
    CO_TRY(session_ != nullptr ? co_await changed_.wait(ctx) : fail(close_reason_));
  }
  co_return {};
}

void Http2Stream::resume_sending() {
  if (session_ != nullptr) {
    nghttp2_session_resume_data(session_->engine_, id_);
    session_->wake_writer();
  }
}

void Http2Stream::on_closed(Error reason) {
  session_ = nullptr;
  close_reason_ = std::move(reason);
  changed_.notify_all();
  handler_stop_.request_stop();
}

Http2Session::Http2Session(EventLoop& loop, StreamPtr stream, const Http2Options& options,
                           Http2Handler handler)
    : loop_(loop),
      stream_(std::move(stream)),
      options_(options),
      handler_(std::move(handler)),
      engine_(Callbacks::new_engine(*this)),
      idle_(loop, [this] {
        nghttp2_session_terminate_session(engine_, NGHTTP2_NO_ERROR);
        wake_writer();
      }) {
  const std::array settings{
      nghttp2_settings_entry{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, options.stream_window},
      nghttp2_settings_entry{NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, max_header_size},
      handler_ ? nghttp2_settings_entry{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, options.max_streams}
               : nghttp2_settings_entry{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}};
  nghttp2_submit_settings(engine_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(engine_, NGHTTP2_FLAG_NONE, 0, connection_window);
  idle_.set(after(loop_.now(), options_.idle_timeout));
}

Http2Session::~Http2Session() {
  close(Error{Code::unavailable, farewell_}.within(stream_->peer()));
  nghttp2_session_del(engine_);
}

Task<Error> Http2Session::run(Context ctx) {
  TaskGroup writer(ctx);
  TaskGroup handlers(ctx);
  handlers_ = &handlers;
  writer.spawn(write_frames(writer.context()));
  close(co_await read_frames(ctx));
  co_await writer.stop();
  co_await handlers.join();
  co_return *close_reason_;
}

void Http2Session::close(const Error& reason) {
  if (close_reason_) {
    return;
  }
  // To a stream's user, a session that was stopped or late is one that was lost.
  close_reason_ = Error{Code::unavailable, reason.message};
  while (!streams_.empty()) {
    detach(*streams_.begin()->second, *close_reason_);
  }
  idle_.cancel();
  stream_->close();
  greeted_or_closed_.notify_all();
}

Task<Result<void>> Http2Session::greeted(Context ctx) {
  while (!greeted_) {
    CO_TRY(close_reason_ ? fail(*close_reason_)
                         : within(stream_->peer(), co_await greeted_or_closed_.wait(ctx)));
  }
  co_return {};
}

bool Http2Session::has_room() const {
  return greeted_ && !close_reason_ && nghttp2_session_check_request_allowed(engine_) != 0 &&
         streams_.size() <
             nghttp2_session_get_remote_settings(engine_, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
}

Http2StreamPtr Http2Session::open(const Headers& headers, bool has_body) {
  auto stream = std::make_unique<Http2Stream>();
  stream->finishing_ = !has_body;
  if (close_reason_) {
    stream->on_closed(*close_reason_);
    return stream;
  }
  const auto pairs = to_pairs(headers);
  const std::int32_t id = nghttp2_submit_request(engine_, nullptr, pairs.data(), pairs.size(),
                                                 has_body ? &Callbacks::body_source : nullptr, nullptr);
  if (id < 0) {
    stream->on_closed(Error{Code::unavailable, nghttp2_strerror(id)}.within(stream_->peer()));
    return stream;
  }
  attach(*stream, id);
  wake_writer();
  return stream;
}

Task<Error> Http2Session::read_frames(Context ctx) {
  for (;;) {
    const auto bytes = co_await read_or_ping(ctx);
    if (ctx.stop_requested() || close_reason_ || (bytes && bytes->empty())) {
      co_return Error{Code::unavailable, farewell_}.within(stream_->peer());
    }
    if (!bytes) {
      co_return bytes.error();
    }
    const ssize_t taken = nghttp2_session_mem_recv(
        engine_, reinterpret_cast<const std::uint8_t*>(bytes->data()), bytes->size());
    if (taken < 0) {
      co_return Error{Code::unavailable, fmt::format("{}: HTTP/2 failed ({})", stream_->peer(),
                                                     nghttp2_strerror(static_cast<int>(taken)))};
    }
    wake_writer();
  }
}

Task<Result<std::string>> Http2Session::read_or_ping(Context ctx) {
  const auto late = [&ctx](const Result<std::string>& bytes) {
    return !bytes && bytes.error().code == Code::timed_out && ctx.check();
  };
  auto bytes = co_await stream_->read_some(ctx.with_timeout(options_.ping_after));
  if (late(bytes)) {
    nghttp2_submit_ping(engine_, NGHTTP2_FLAG_NONE, nullptr);
    wake_writer();
    bytes = co_await stream_->read_some(ctx.with_timeout(options_.ping_timeout));
  }
  if (late(bytes)) {
    co_return fail(Code::unavailable, "{}: no answer to a ping in {}", stream_->peer(),
                   format_duration(options_.ping_timeout));
  }
  co_return bytes;
}

Task<void> Http2Session::write_frames(Context ctx) {
  while (!close_reason_ && !ctx.stop_requested()) {
    const auto frames = within(stream_->peer(), take_frames());
    if (!frames) {
      close(frames.error());
    } else if (frames->empty()) {
      std::ignore = co_await has_output_.wait(ctx);
    } else if (const auto written =
                   co_await stream_->write(ctx.with_timeout(options_.write_timeout), *frames);
               !written) {
      close(written.error());
    }
  }
}

// Fails once there will never be more.
Result<std::string> Http2Session::take_frames() {
  std::string frames;
  for (ssize_t size = 1; size > 0 && frames.size() < frames_per_write;) {
    const std::uint8_t* bytes = nullptr;
    size = nghttp2_session_mem_send(engine_, &bytes);
    if (size < 0) {
      return fail(Code::unavailable, "HTTP/2 failed ({})", nghttp2_strerror(static_cast<int>(size)));
    }
    frames += chars_of(bytes, size);
  }
  if (frames.empty() && nghttp2_session_want_read(engine_) == 0 && nghttp2_session_want_write(engine_) == 0) {
    return fail({Code::unavailable, farewell_});
  }
  return frames;
}

void Http2Session::attach(Http2Stream& stream, std::int32_t id) {
  stream.session_ = this;
  stream.id_ = id;
  streams_.emplace(id, &stream);
  idle_.cancel();
}

void Http2Session::detach(Http2Stream& stream, Error reason) {
  streams_.erase(stream.id_);
  if (streams_.empty()) {
    idle_.set(after(loop_.now(), options_.idle_timeout));
  }
  stream.on_closed(std::move(reason));
}

Http2Stream* Http2Session::find(std::int32_t id) const {
  const auto entry = streams_.find(id);
  return entry == streams_.end() ? nullptr : entry->second;
}

void Http2Session::start_handler(Http2StreamPtr stream) {
  // A handler may outlast its stream, so the limit on streams alone does not bound them.
  if (handlers_->size() >= std::size_t{2} * options_.max_streams) {
    stream->refused_ = true;
    return;
  }
  stream->handler_stop_ = std::stop_source();
  const Context ctx(loop_, stream->handler_stop_.get_token());
  handlers_->spawn(handler_(ctx, std::move(stream)));
}

}  // namespace cuttle::net
