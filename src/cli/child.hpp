#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

namespace tegula::cli {

/// Passes one line of text, which holds no newline.
using LineSink = std::function<void(const std::string&)>;

/// Runs `work` in a forked child, and gives `on_line` each line that it sends. So a hang or a crash in the work is a
/// result like any other. Gives nothing if the work returned, or else how it ended, such as "was ended by signal 11".
///
/// Neither a GPU's driver nor OpenMP survives a fork, so the program must not have used them yet.
std::optional<std::string> run_in_child(const std::function<void(const LineSink&)>& work, const LineSink& on_line,
                                        std::chrono::duration<double> limit);

}  // namespace tegula::cli
