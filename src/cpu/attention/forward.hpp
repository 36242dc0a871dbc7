#pragma once

#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "cpu/attention/panels.hpp"
#include "cpu/gemm/activation.hpp"
#include "plan/room.hpp"

namespace tegula::cpu::attending {

inline constexpr float infinity = std::numeric_limits<float>::infinity();

/// What each lane of a panel sees of the other side.
template <int Lanes>
struct Sights {
  std::array<int, Lanes> first{};
  std::array<int, Lanes> end{};
  plan::Range any{std::numeric_limits<int>::max(), 0};

  void set(int lane, plan::Range seen) {
    first[lane] = seen.first;
    end[lane] = seen.end;
    if (!seen.is_empty()) any = {std::min(any.first, std::max(seen.first, 0)), std::max(any.end, seen.end)};
  }

  [[nodiscard]] bool sees_any_of(plan::Range rows) const { return any.first < rows.end && rows.first < any.end; }

  /// `value` if the lane sees the row, and else `otherwise`.
  [[nodiscard, gnu::always_inline]] float if_seen(int lane, int row, float value, float otherwise) const {
    return either(row >= first[lane], either(row < end[lane], value, otherwise), otherwise);
  }
};

/// One thread's part of the forward pass: some of the queries that share a key head, whose heads take turns.
template <class Set>
class Forward {
  using Kit = Panels<Set>;
  static constexpr int lanes = Kit::lanes;

 public:
  static constexpr int rows = Kit::together * lanes;

  Forward(const plan::AttentionProblem& problem, plan::Room& room)
      : problem_(&problem),
        keys_(room.take_floats(Kit::Passing::floats(problem.k.cols))),
        values_(room.take_floats(Kit::Passing::floats(problem.v.cols))),
        scores_(room.take_floats(Kit::step * lanes)) {
    for (Panel& panel : panels_) {
      panel.q = room.take_floats(std::int64_t{problem.q.cols} * lanes);
      panel.sums = room.take_floats(Kit::padded(problem.v.cols) * lanes);
    }
  }

  void run(int entry, int key_head, int first_row) {
    const plan::AttentionProblem& problem = *problem_;
    const plan::UsedKeys used = problem.used_keys<Memory>(entry);
    const plan::Mask mask = problem.mask(used.count);
    const int group = problem.group();
    const int count = std::min(rows, problem.queries() * group - first_row);
    const auto line_of = [&](int row) {
      return Line{entry, key_head * group + (first_row + row) % group, (first_row + row) / group};
    };
    const std::span panels = std::span(panels_).first(ceil_div(count, lanes));

    for (int first = 0; Panel& panel : panels) {
      panel.count = std::min(lanes, count - first);
      Kit::gather(panel.q, problem.q, problem.dtype, panel.count, [&](int lane) { return line_of(first + lane); });
      for (int lane = 0; lane < panel.count; ++lane) panel.sights.set(lane, mask.keys_of(line_of(first + lane).index));
      std::fill_n(panel.sums, Kit::padded(problem.v.cols) * lanes, 0.0F);
      panel.top.fill(-infinity);
      first += lanes;
    }

    const plan::Range steps = mask.keys_of({line_of(0).index, line_of(count - 1).index + 1}).in_tiles(Kit::step);
    for (int step = steps.first; step < steps.end; ++step) {
      const plan::Range keys{step * Kit::step, std::min((step + 1) * Kit::step, used.count)};
      const Line first{entry, key_head, used.start + keys.first};
      keys_.take(problem.k, problem.dtype, first, keys.end - keys.first, false);
      values_.take(problem.v, problem.dtype, first, keys.end - keys.first, true);
      for (Panel& panel : panels) {
        if (!panel.sights.sees_any_of(keys)) continue;
        keys_.multiply(scores_, panel.q, panel.count, false);
        Set::template run<softmax_step>(&panel, scores_, keys, problem.scale, problem.v.cols);
        values_.multiply(panel.sums, scores_, panel.count, true);
      }
    }
    for (int row = 0; row < count; ++row) finish(panels[row / lanes], row % lanes, line_of(row));
  }

 private:
  struct Panel {
    float* q = nullptr;
    float* sums = nullptr;
    int count = 0;
    Sights<lanes> sights;
    std::array<float, lanes> top{};    ///< the largest logit so far
    std::array<float, lanes> total{};  ///< of the weights, where that one's is 1
  };

  /// Turns scores into weights, and scales down what came before them.
  [[gnu::always_inline]] static void softmax_step(Panel* panel, float* __restrict scores, plan::Range keys, float scale,
                                                  int size) {
    const int width = Kit::width_of(panel->count);
    const Sights<lanes> sights = panel->sights;
    std::array<float, lanes> top = panel->top;
    for (int key = keys.first; key < keys.end; ++key) {
      float* const line = scores + (key - keys.first) * lanes;
      for (int lane = 0; lane < width; ++lane) {
        line[lane] = sights.if_seen(lane, key, line[lane] * scale, -infinity);
        top[lane] = either(line[lane] > top[lane], line[lane], top[lane]);
      }
    }
    std::array<float, lanes> base{};
    std::array<float, lanes> factor{};
    std::array<float, lanes> total{};
    for (int lane = 0; lane < width; ++lane) {
      base[lane] = either(top[lane] == -infinity, 0.0F, top[lane]);
      factor[lane] = decay(base[lane] - panel->top[lane]);
    }
    for (float* line = scores; line < scores + (keys.end - keys.first) * lanes; line += lanes) {
      for (int lane = 0; lane < width; ++lane) total[lane] += line[lane] = decay(base[lane] - line[lane]);
    }
    for (int lane = 0; lane < width; ++lane) panel->total[lane] = panel->total[lane] * factor[lane] + total[lane];
    panel->top = top;
    float* __restrict const sums = panel->sums;
    for (std::int64_t i = 0; i < size; ++i) {
      for (int lane = 0; lane < width; ++lane) sums[i * lanes + lane] *= factor[lane];
    }
  }

  void finish(const Panel& panel, int lane, Line line) const {
    const plan::AttentionProblem& problem = *problem_;
    const double sink = problem.sinks.real<Memory>(line.head, -infinity);
    const double top = std::max<double>(panel.top[lane], sink);
    const double base = top == -infinity ? 0 : top;
    const double share = std::exp(panel.top[lane] - base);
    const double total = panel.total[lane] * share + std::exp(sink - base);
    Kit::scatter(problem.out, problem.dtype, line, panel.sums + lane,
                 static_cast<float>(total == 0 ? 0 : share / total));
    if (problem.lse.is_present())
      *problem.lse.at<float>(line.entry, line.head, line.index) = static_cast<float>(base + std::log(total));
  }

  const plan::AttentionProblem* problem_;
  typename Kit::Passing keys_;
  typename Kit::Passing values_;
  float* scores_;
  std::array<Panel, Kit::together> panels_;
};

}  // namespace tegula::cpu::attending
