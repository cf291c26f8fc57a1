#pragma once

#include <memory>

#include "weft/runtime/core/team.h"

namespace weft {

/// Borrows the process's thread team for a scope. While another thread has it, `get` returns null
/// and the borrower works alone.
class TeamLease {
 public:
  TeamLease();
  ~TeamLease();
  TeamLease(const TeamLease&) = delete;
  TeamLease& operator=(const TeamLease&) = delete;

  core::Team* get() const { return team_; }

 private:
  core::Team* team_ = nullptr;
};

}  // namespace weft
