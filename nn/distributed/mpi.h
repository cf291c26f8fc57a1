#pragma once

#include <mpi.h>

#include <algorithm>
#include <array>
#include <exception>
#include <limits>
#include <string>

#include "weft/nn/distributed/data_parallel.h"
#include "weft/runtime/error.h"

namespace weft::distributed {

/// The processes that `mpirun` started, or this one alone. It is all in this header so that libweft
/// needs no MPI, and works with any: link `weft::mpi`, or compile with `mpicxx`.
class MpiGroup : public ProcessGroup {
 public:
  /// Starts MPI unless the program has, and then also ends it, which is for good.
  explicit MpiGroup(MPI_Comm processes = MPI_COMM_WORLD) {
    int is_over = 0, is_running = 0, threading = 0;
    check(MPI_Finalized(&is_over));
    if (is_over) throw Error("MpiGroup: MPI has ended, and cannot start again");
    check(MPI_Initialized(&is_running));
    owns_mpi_ = !is_running;
    if (owns_mpi_) check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading));
    check(MPI_Comm_dup(processes, &communicator_));
    check(MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_RETURN));
    check(MPI_Comm_rank(communicator_, &rank_));
    check(MPI_Comm_size(communicator_, &size_));
  }
  MpiGroup(const MpiGroup&) = delete;
  MpiGroup& operator=(const MpiGroup&) = delete;

  ~MpiGroup() override {
    // Ending waits for the other processes, which may be waiting for this one's next message.
    // Leaving without it makes `mpirun` stop them.
    int is_over = 0;
    MPI_Finalized(&is_over);
    if (is_over || std::uncaught_exceptions() > 0) return;
    MPI_Comm_free(&communicator_);
    if (owns_mpi_) MPI_Finalize();
  }

  int64_t rank() const override { return rank_; }
  int64_t size() const override { return size_; }

  void broadcast(std::span<std::byte> bytes) override {
    in_pieces(bytes, [&](void* first, int count) {
      return MPI_Bcast(first, count, MPI_BYTE, 0, communicator_);
    });
  }
  void all_reduce(std::span<float> numbers) override { sum(numbers, MPI_FLOAT); }
  void all_reduce(std::span<double> numbers) override { sum(numbers, MPI_DOUBLE); }

 private:
  static void check(int status) {
    if (status == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    MPI_Error_string(status, text.data(), &length);
    throw Error("MpiGroup: " + std::string(text.data(), length));
  }

  /// MPI counts elements in an `int`.
  template <class T, class Call>
  static void in_pieces(std::span<T> rest, Call call) {
    while (!rest.empty()) {
      const size_t count = std::min<size_t>(rest.size(), std::numeric_limits<int>::max());
      check(call(rest.data(), static_cast<int>(count)));
      rest = rest.subspan(count);
    }
  }

  template <class T>
  void sum(std::span<T> numbers, MPI_Datatype type) {
    in_pieces(numbers, [&](void* first, int count) {
      return MPI_Allreduce(MPI_IN_PLACE, first, count, type, MPI_SUM, communicator_);
    });
  }

  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  bool owns_mpi_ = false;
};

}  // namespace weft::distributed
