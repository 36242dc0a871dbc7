#pragma once

#include <functional>
#include <string>

#include "io/messages.hpp"
#include "plan/tuning.hpp"

namespace tegula::cli {

/// Reads the file, lets `change` have its entries, and replaces it, all under a lock that other writers wait for.
void update_tuning(const std::string& path, io::Notes& notes, const std::function<void(plan::Tuning&)>& change);

}  // namespace tegula::cli
