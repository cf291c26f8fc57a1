#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "simulator/driver/registry.h"

namespace weft::simulator {

struct Work {
  enum Kind { kKernel, kMemset, kHostFunction, kCopy, kGraph };

  Kind kind;
  std::function<void()> run;
  std::pair<bool, bool> ends_on_device{};  ///< of a copy: its destination and its source
};

struct GraphNode {
  Work work;
  std::set<size_t> after;
};
using Graph = std::shared_ptr<const std::vector<GraphNode>>;

/// A context's streams and events. Work runs as late as it may: when the host waits for it, or for
/// something that depends on it.
class Streams {
 public:
  /// The calling thread's, as set by cuThreadExchangeStreamCaptureMode.
  static int& thread_capture_mode();

  Handle create_stream(bool is_blocking) { return streams_.add({is_blocking}); }
  void destroy_stream(Handle handle);
  void submit(Handle handle, Work work);
  void synchronise(Handle handle);
  bool is_idle(Handle handle);
  void synchronise_all();

  Handle create_event(bool is_timed) { return events_.add({is_timed}); }
  void destroy_event(Handle event) { events_.remove(event); }
  void record(Handle event, Handle handle);
  void wait(Handle handle, Handle event);
  void synchronise_event(Handle event) { complete(uncaptured(event).task); }
  bool has_happened(Handle event) { return poll(uncaptured(event).task); }
  float milliseconds_between(Handle start, Handle end);

  void begin_capture(Handle handle, int mode);
  Graph end_capture(Handle handle);
  int capture_status(Handle handle);
  /// Call this first in what the documentation calls "potentially unsafe" during a capture.
  void forbid_during_capture();

  /// Once work has failed, the context stays broken.
  Result sticky_error() const { return sticky_error_; }

 private:
  using TaskId = uint64_t;
  using Clock = std::chrono::steady_clock;

  struct Task {
    std::function<void()> run;
    std::vector<TaskId> after;
    bool was_polled = false;
  };
  struct Capture {
    const void* origin;
    int mode;
    std::thread::id thread;
    int status = kStatusActive;
    std::vector<GraphNode> nodes{};
  };
  /// A place in a capture: just after these nodes.
  struct CapturePoint {
    std::shared_ptr<Capture> capture;
    std::set<size_t> nodes;
  };
  struct Stream {
    bool is_blocking = true;
    TaskId last = 0;
    CapturePoint point{};
  };
  struct Event {
    bool is_timed;
    TaskId task = 0;
    std::shared_ptr<Clock::time_point> time{};
    CapturePoint point{};
  };

  static bool is_legacy(Handle handle) { return handle <= 1; }
  [[noreturn]] static void invalidate(Capture& capture, Result result, const char* why);

  Stream& find(Handle handle);
  /// Finds a stream that is about to be given work.
  Stream& usable(Handle handle);
  Stream& waitable(Handle handle);
  Event& uncaptured(Handle event);
  TaskId enqueue(Stream& stream, std::function<void()> run, std::vector<TaskId> after = {});
  void complete(TaskId goal);
  bool poll(TaskId id);

  Registry<Stream> streams_{"stream"};
  Registry<Event> events_{"event"};
  Stream legacy_;
  std::map<const Stream*, TaskId> awaited_by_legacy_;
  std::map<TaskId, Task> pending_;
  TaskId last_task_ = 0;
  Result sticky_error_ = kSuccess;
};

}  // namespace weft::simulator
