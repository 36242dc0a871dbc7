#pragma once

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <string>

namespace tegula::cli {

/// A bar on standard error, if that is a terminal. It leaves the line empty.
class Progress {
 public:
  explicit Progress(double total) : total_(total) { advance(0); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (is_shown_) std::cerr << "\r\x1b[K";
  }

  void advance(double work) {
    done_ += work;
    const int percent = total_ > 0 ? std::min(static_cast<int>(100 * done_ / total_), 100) : 0;
    if (!is_shown_ || percent == percent_) return;
    percent_ = percent;
    std::cerr << "\r[" + std::string(percent / 2, '#') + std::string(50 - percent / 2, '.') + "] " +
                     std::to_string(percent) + '%';
  }

 private:
  bool is_shown_ = isatty(STDERR_FILENO) != 0;
  double total_;
  double done_ = 0;
  int percent_ = -1;
};

}  // namespace tegula::cli
