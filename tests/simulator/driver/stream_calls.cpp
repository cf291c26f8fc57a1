// Streams, events and graphs.

#include "simulator/driver/context.h"

namespace weft::simulator {
namespace {

void require_capture_mode(int mode) {
  require(mode >= kCaptureGlobal && mode <= kCaptureRelaxed, kInvalidValue, "unknown capture mode");
}

Constant compare(const std::vector<GraphNode>& old, const std::vector<GraphNode>& fresh) {
  if (old.size() != fresh.size()) return kTopologyChanged;
  for (size_t i = 0; i < old.size(); ++i) {
    if (old[i].after != fresh[i].after) return kTopologyChanged;
    if (old[i].work.kind != fresh[i].work.kind) return kNodeTypeChanged;
    if (old[i].work.ends_on_device != fresh[i].work.ends_on_device) return kParametersChanged;
  }
  return kUpdated;
}

}  // namespace

Result cuCtxSynchronize() {
  return with_context([&](Context& context) {
    context.streams.synchronise_all();
    ++counters().synchronisations;
  });
}

Result cuStreamCreate(Handle* stream, unsigned flags) {
  return with_context([&](Context& context) {
    require(flags <= kNonBlocking, kInvalidValue, "unknown flags");
    output(stream) = context.streams.create_stream(flags != kNonBlocking);
  });
}

Result cuStreamDestroy_v2(Handle stream) {
  return with_context([&](Context& context) { context.streams.destroy_stream(stream); });
}

Result cuStreamSynchronize(Handle stream) {
  return with_context([&](Context& context) {
    context.streams.synchronise(stream);
    ++counters().synchronisations;
  });
}

Result cuStreamQuery(Handle stream) {
  return with_context(
      [&](Context& context) { require(context.streams.is_idle(stream), kNotReady); });
}

Result cuStreamWaitEvent(Handle stream, Handle event, unsigned flags) {
  return with_context([&](Context& context) {
    require(flags == 0, kNotSupported, "external waits are not simulated");
    context.streams.wait(stream, event);
  });
}

Result cuLaunchHostFunc(Handle stream, HostFunction function, void* argument) {
  return with_context([&](Context& context) {
    require(function != nullptr, kInvalidValue, "a null pointer");
    context.streams.submit(stream, {Work::kHostFunction, [=] { call_back(function, argument); }});
  });
}

Result cuEventCreate(Handle* event, unsigned flags) {
  return with_context([&](Context& context) {
    require(flags < 2 * kDisableTiming, kInvalidValue, "unknown flags");
    output(event) = context.streams.create_event((flags & kDisableTiming) == 0);
  });
}

Result cuEventDestroy_v2(Handle event) {
  return with_context([&](Context& context) { context.streams.destroy_event(event); });
}

Result cuEventRecord(Handle event, Handle stream) {
  return with_context([&](Context& context) { context.streams.record(event, stream); });
}

Result cuEventSynchronize(Handle event) {
  return with_context([&](Context& context) {
    context.streams.synchronise_event(event);
    ++counters().synchronisations;
  });
}

Result cuEventQuery(Handle event) {
  return with_context(
      [&](Context& context) { require(context.streams.has_happened(event), kNotReady); });
}

Result cuEventElapsedTime_v2(float* milliseconds, Handle start, Handle end) {
  return with_context([&](Context& context) {
    output(milliseconds) = context.streams.milliseconds_between(start, end);
  });
}

Result cuStreamBeginCapture_v2(Handle stream, int mode) {
  return with_context([&](Context& context) {
    require_capture_mode(mode);
    context.streams.begin_capture(stream, mode);
  });
}

Result cuStreamEndCapture(Handle stream, Handle* graph) {
  return with_context([&](Context& context) {
    output(graph) = 0;
    *graph = context.graphs.add(context.streams.end_capture(stream));
  });
}

Result cuStreamIsCapturing(Handle stream, int* status) {
  return with_context(
      [&](Context& context) { output(status) = context.streams.capture_status(stream); });
}

Result cuThreadExchangeStreamCaptureMode(int* mode) {
  return with_context([&](Context&) {
    require_capture_mode(output(mode));
    std::swap(*mode, Streams::thread_capture_mode());
  });
}

Result cuGraphInstantiateWithFlags(Handle* executable, Handle graph, uint64_t flags) {
  return with_context([&](Context& context) {
    require(flags == 0, kNotSupported, "instantiation flags are not simulated");
    output(executable) = context.executable_graphs.add(context.graphs[graph]);
    ++counters().graph_instantiations;
  });
}

Result cuGraphLaunch(Handle executable, Handle stream) {
  return with_context([&](Context& context) {
    const auto run = [graph = context.executable_graphs[executable]] {
      for (const GraphNode& node : *graph) node.work.run();
    };
    context.streams.submit(stream, {Work::kGraph, run});
    ++counters().graph_launches;
  });
}

Result cuGraphExecUpdate_v2(Handle executable, Handle graph, UpdateInfo* info) {
  return with_context([&](Context& context) {
    Graph& current = context.executable_graphs[executable];
    output(info) = {compare(*current, *context.graphs[graph]), 0, 0};
    require(info->result == kUpdated, kGraphUpdateFailure);
    current = context.graphs[graph];
    ++counters().graph_updates;
  });
}

Result cuGraphExecDestroy(Handle executable) {
  return with_context([&](Context& context) { context.executable_graphs.remove(executable); });
}

Result cuGraphDestroy(Handle graph) {
  return with_context([&](Context& context) { context.graphs.remove(graph); });
}

}  // namespace weft::simulator
