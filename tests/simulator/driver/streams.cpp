#include "simulator/driver/streams.h"

#include <utility>

namespace weft::simulator {

Streams::Stream& Streams::find(Handle handle) {
  constexpr Handle kPerThreadStream = 2;
  if (is_legacy(handle)) return legacy_;
  if (handle != kPerThreadStream) return streams_[handle];
  thread_local Handle own = 0;
  if (!streams_.contains(own)) own = create_stream(true);
  return streams_[own];
}

void Streams::destroy_stream(Handle handle) {
  if (const auto& capture = streams_[handle].point.capture)
    invalidate(*capture, kCaptureUnsupported, "the stream is being captured");
  streams_.remove(handle);
}

void Streams::submit(Handle handle, Work work) {
  Stream& stream = usable(handle);
  auto& [capture, nodes] = stream.point;
  if (!capture) {
    enqueue(stream, std::move(work.run));
    return;
  }
  if (work.kind == Work::kGraph)
    invalidate(*capture, kCaptureUnsupported, "a graph's launch cannot be captured");
  capture->nodes.push_back({std::move(work), nodes});
  nodes = {capture->nodes.size() - 1};
}

void Streams::synchronise(Handle handle) { complete(enqueue(waitable(handle), nullptr)); }

bool Streams::is_idle(Handle handle) { return poll(waitable(handle).last); }

void Streams::synchronise_all() {
  for (auto& [handle, stream] : streams_) {
    if (stream.point.capture)
      invalidate(*stream.point.capture, kCaptureUnsupported, "a stream is being captured");
  }
  while (!pending_.empty()) complete(pending_.begin()->first);
}

void Streams::record(Handle event, Handle handle) {
  Event& target = events_[event];
  Stream& stream = usable(handle);
  target.point = stream.point;
  if (stream.point.capture) return;
  target.time = std::make_shared<Clock::time_point>();
  target.task = enqueue(stream, [time = target.time] { *time = Clock::now(); });
}

void Streams::wait(Handle handle, Handle event) {
  const Event& source = events_[event];
  Stream& stream = usable(handle);
  auto& [capture, nodes] = stream.point;
  if (!source.point.capture) {
    if (capture && source.task != 0)
      invalidate(*capture, kCaptureIsolation, "a captured stream waits for an uncaptured event");
    if (!capture) enqueue(stream, nullptr, {source.task});
    return;
  }
  require(source.point.capture->status != kStatusNone, kInvalidValue,
          "the event belongs to a capture that has ended");
  if (is_legacy(handle))
    invalidate(*source.point.capture, kCaptureImplicit, "the legacy stream cannot join a capture");
  if (capture && capture != source.point.capture)
    invalidate(*capture, kCaptureMerge, "the event belongs to another capture");
  capture = source.point.capture;
  nodes.insert(source.point.nodes.begin(), source.point.nodes.end());
}

float Streams::milliseconds_between(Handle start, Handle end) {
  const Event& first = uncaptured(start);
  const Event& last = uncaptured(end);
  require(first.is_timed && last.is_timed && first.time && last.time, kInvalidHandle,
          "both events must have been recorded, with timing");
  require(poll(last.task) && poll(first.task), kNotReady);
  return std::chrono::duration<float, std::milli>(*last.time - *first.time).count();
}

Streams::TaskId Streams::enqueue(Stream& stream, std::function<void()> run,
                                 std::vector<TaskId> after) {
  after.push_back(stream.last);
  stream.last = ++last_task_;
  // The legacy stream and the blocking streams wait for each other.
  if (&stream == &legacy_) {
    for (const auto& [other, task] : awaited_by_legacy_) after.push_back(task);
    awaited_by_legacy_.clear();
  } else if (stream.is_blocking) {
    after.push_back(legacy_.last);
    awaited_by_legacy_[&stream] = stream.last;
  }
  pending_[stream.last] = {std::move(run), std::move(after)};
  return stream.last;
}

void Streams::complete(TaskId goal) {
  std::map<TaskId, Task> needed;
  for (std::vector<TaskId> wanted{goal}; !wanted.empty();) {
    auto task = pending_.extract(wanted.back());
    wanted.pop_back();
    if (!task) continue;
    wanted.insert(wanted.end(), task.mapped().after.begin(), task.mapped().after.end());
    needed.insert(std::move(task));
  }
  try {
    for (const auto& [id, task] : needed)
      if (task.run) task.run();
  } catch (const Failure& failure) {
    sticky_error_ = failure.result;
    throw;
  }
}

/// Work is not ready when it is first asked about, and runs when it is asked about again.
bool Streams::poll(TaskId id) {
  const auto task = pending_.find(id);
  if (task != pending_.end() && !std::exchange(task->second.was_polled, true)) return false;
  complete(id);
  return true;
}

}  // namespace weft::simulator
