// The rules of stream capture.

#include "simulator/driver/streams.h"

namespace weft::simulator {

int& Streams::thread_capture_mode() {
  thread_local int mode = kCaptureGlobal;
  return mode;
}

void Streams::invalidate(Capture& capture, Result result, const char* why) {
  if (capture.status == kStatusActive) capture.status = kStatusInvalidated;
  fail(result, why);
}

void Streams::begin_capture(Handle handle, int mode) {
  require(!is_legacy(handle), kCaptureUnsupported, "the legacy stream cannot be captured");
  Stream& stream = find(handle);
  require(!stream.point.capture, kIllegalState, "the stream is already being captured");
  stream.point.capture =
      std::make_shared<Capture>(Capture{&stream, mode, std::this_thread::get_id()});
}

Graph Streams::end_capture(Handle handle) {
  const Stream& origin = find(handle);
  auto [capture, joined] = origin.point;
  require(capture != nullptr, kIllegalState, "the stream is not being captured");
  if (capture->origin != &origin)
    invalidate(*capture, kCaptureUnmatched, "the capture began in another stream");
  require(capture->mode == kCaptureRelaxed || capture->thread == std::this_thread::get_id(),
          kCaptureWrongThread, "the capture began in another thread");

  const bool is_valid = capture->status == kStatusActive;
  capture->status = kStatusNone;
  for (auto& [other, stream] : streams_)
    if (stream.point.capture == capture) stream.point = {};
  require(is_valid, kCaptureInvalidated, "an earlier error spoiled the capture");
  for (size_t i = capture->nodes.size(); i-- > 0;) {
    require(joined.contains(i), kCaptureUnjoined, "work in another stream was never waited for");
    joined.insert(capture->nodes[i].after.begin(), capture->nodes[i].after.end());
  }
  return std::make_shared<const std::vector<GraphNode>>(std::move(capture->nodes));
}

int Streams::capture_status(Handle handle) {
  for (auto& [other, stream] : streams_)
    require(!is_legacy(handle) || !stream.is_blocking || !stream.point.capture, kCaptureImplicit);
  const std::shared_ptr<Capture>& capture = find(handle).point.capture;
  return capture ? capture->status : kStatusNone;
}

void Streams::forbid_during_capture() {
  const int mode = thread_capture_mode();
  if (mode == kCaptureRelaxed) return;
  for (auto& [handle, stream] : streams_) {
    Capture* capture = stream.point.capture.get();
    if (capture == nullptr || capture->mode == kCaptureRelaxed) continue;
    if (capture->thread == std::this_thread::get_id() ||
        (mode == kCaptureGlobal && capture->mode == kCaptureGlobal))
      invalidate(*capture, kCaptureUnsupported, "this call is not allowed during a capture");
  }
}

Streams::Stream& Streams::usable(Handle handle) {
  for (auto& [other, stream] : streams_) {
    if (is_legacy(handle) && stream.is_blocking && stream.point.capture)
      invalidate(*stream.point.capture, kCaptureImplicit,
                 "the legacy stream would wait for a capture");
  }
  Stream& stream = find(handle);
  require(!stream.point.capture || stream.point.capture->status == kStatusActive,
          kCaptureInvalidated, "an earlier error spoiled the capture");
  return stream;
}

Streams::Stream& Streams::waitable(Handle handle) {
  Stream& stream = usable(handle);
  if (stream.point.capture)
    invalidate(*stream.point.capture, kCaptureUnsupported, "the stream is being captured");
  forbid_during_capture();
  return stream;
}

Streams::Event& Streams::uncaptured(Handle event) {
  Event& found = events_[event];
  if (found.point.capture)
    invalidate(*found.point.capture, kCapturedEvent, "the event was recorded in a capture");
  forbid_during_capture();
  return found;
}

}  // namespace weft::simulator
