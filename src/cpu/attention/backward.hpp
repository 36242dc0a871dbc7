// The backward pass, in the terms of kernels/attention/steps/gradient.hpp: once by queries, and once by keys.
#pragma once

#include <array>
#include <cmath>
#include <span>

#include "cpu/attention/forward.hpp"

namespace tegula::cpu::attending {

/// For each query of each head.
struct Statistic {
  float lse;  ///< +∞ for a row with no key, which then has no weights
  float mean;

  static Statistic of(const plan::AttentionProblem& problem, Line line) {
    const float lse = *problem.lse.at<float>(line.entry, line.head, line.index);
    if (lse == -infinity) return {infinity, 0};
    double mean = problem.grad_lse.is_present() ? -*problem.grad_lse.at<float>(line.entry, line.head, line.index) : 0;
    visit_line(problem.out, problem.dtype, line, [&]<class T>(const T* out) {
      const T* const grad = problem.grad_out.at<T>(line.entry, line.head, line.index);
      for (std::int64_t i = 0; i < problem.out.cols; ++i)
        mean += element_cast<double>(out[i * problem.out.col_stride]) *
                element_cast<double>(grad[i * problem.grad_out.col_stride]);
    });
    return {lse, static_cast<float>(mean)};
  }

  static std::int64_t index_of(const plan::AttentionProblem& problem, Line line) {
    return (std::int64_t{line.entry} * problem.q.heads + line.head) * problem.queries() + line.index;
  }
};

/// One thread's part: the gradients of some rows of one head.
template <class Set, bool KeepsKeys>
class Backward {
  using Kit = Panels<Set>;
  using Passing = typename Kit::Passing;
  static constexpr int lanes = Kit::lanes;

 public:
  static constexpr int rows = Kit::together * lanes;

  Backward(const plan::AttentionProblem& problem, plan::Room& room, const Statistic* statistics = nullptr)
      : problem_(&problem),
        statistics_(statistics),
        first_(room.take_floats(Passing::floats(problem.k.cols))),
        first_turned_(room.take_floats(Passing::floats(problem.k.cols))),
        second_(room.take_floats(Passing::floats(problem.v.cols))),
        second_turned_(room.take_floats(Passing::floats(problem.v.cols))),
        weights_(room.take_floats(Kit::step * lanes)),
        slopes_(room.take_floats(Kit::step * lanes)) {
    for (Panel& panel : panels_) {
      for (float** one : {&panel.first, &panel.gradient}) *one = room.take_floats(Kit::padded(problem.k.cols) * lanes);
      for (float** one : {&panel.second, &panel.of_values})
        *one = room.take_floats(Kit::padded(problem.v.cols) * lanes);
    }
  }

  /// Keys are counted from the cache's first.
  void run(int entry, int head, int first_row) {
    const plan::AttentionProblem& problem = *problem_;
    const plan::UsedKeys used = problem.used_keys<Memory>(entry);
    const int count = std::min(rows, (KeepsKeys ? problem.capacity() : problem.queries()) - first_row);
    const std::span panels = std::span(panels_).first(ceil_div(count, lanes));
    for (int first = 0; Panel& panel : panels) {
      keep(panel, {entry, head, first_row + first}, std::min(lanes, count - first), used);
      first += lanes;
    }

    const int group = problem.group();
    const plan::Range heads =
        KeepsKeys ? plan::Range{head * group, (head + 1) * group} : plan::Range{head / group, head / group + 1};
    const int length = KeepsKeys ? problem.queries() : used.count;
    plan::Range any{length, 0};
    for (const Panel& panel : panels)
      any = {std::min(any.first, panel.sights.any.first), std::max(any.end, panel.sights.any.end)};
    for (int other = heads.first; other < heads.end; ++other) {
      for (int first = any.first; first < any.end; first += Kit::step)
        pass(panels, {entry, other, KeepsKeys ? first : used.start + first},
             {first, std::min(first + Kit::step, any.end)});
    }

    for (int row = 0; row < count; ++row) {
      const Panel& panel = panels[row / lanes];
      const Line line{entry, head, first_row + row};
      Kit::scatter(KeepsKeys ? problem.grad_k : problem.grad_q, problem.dtype, line, panel.gradient + row % lanes,
                   problem.scale);
      if (KeepsKeys) Kit::scatter(problem.grad_v, problem.dtype, line, panel.of_values + row % lanes, 1);
    }
  }

 private:
  struct Panel {
    float* first = nullptr;
    float* second = nullptr;
    float* gradient = nullptr;
    float* of_values = nullptr;
    int count = 0;
    Sights<lanes> sights;
    std::array<float, lanes> lse{};  ///< where the lanes are queries
    std::array<float, lanes> mean{};
  };

  void keep(Panel& panel, Line first, int count, plan::UsedKeys used) const {
    const plan::AttentionProblem& problem = *problem_;
    const plan::Mask mask = problem.mask(used.count);
    const auto line_of = [&](int lane) { return Line{first.entry, first.head, first.index + lane}; };
    panel.count = count;
    Kit::gather(panel.first, KeepsKeys ? problem.k : problem.q, problem.dtype, count, line_of);
    Kit::gather(panel.second, KeepsKeys ? problem.v : problem.grad_out, problem.dtype, count, line_of);
    std::fill_n(panel.gradient, Kit::padded(problem.k.cols) * lanes, 0.0F);
    std::fill_n(panel.of_values, Kit::padded(problem.v.cols) * lanes, 0.0F);
    for (int lane = 0; lane < count; ++lane) {
      const int index = first.index + lane;
      if constexpr (KeepsKeys) {
        if (index >= used.start) panel.sights.set(lane, mask.queries_of(index - used.start));
      } else {
        panel.sights.set(lane, mask.keys_of(index));
        const Statistic& statistic = statistics_[Statistic::index_of(problem, line_of(lane))];
        panel.lse[lane] = statistic.lse;
        panel.mean[lane] = statistic.mean;
      }
    }
  }

  void pass(std::span<Panel> panels, Line line, plan::Range passing) {
    const plan::AttentionProblem& problem = *problem_;
    const int count = passing.end - passing.first;
    first_.take(KeepsKeys ? problem.q : problem.k, problem.dtype, line, count, false);
    first_turned_.take(KeepsKeys ? problem.q : problem.k, problem.dtype, line, count, true);
    second_.take(KeepsKeys ? problem.grad_out : problem.v, problem.dtype, line, count, false);
    if (KeepsKeys) second_turned_.take(problem.grad_out, problem.dtype, line, count, true);
    const Statistic* const of_rows = KeepsKeys ? statistics_ + Statistic::index_of(problem, line) : nullptr;
    for (Panel& panel : panels) {
      if (!panel.sights.sees_any_of(passing)) continue;
      first_.multiply(weights_, panel.first, panel.count, false);
      second_.multiply(slopes_, panel.second, panel.count, false);
      Set::template run<through_softmax>(&panel, weights_, slopes_, passing, of_rows, problem.scale);
      first_turned_.multiply(panel.gradient, slopes_, panel.count, true);
      if (KeepsKeys) second_turned_.multiply(panel.of_values, weights_, panel.count, true);
    }
  }

  /// Scores become weights, and the weights' gradient the scores'. A key that is not used may have made NaN of both.
  [[gnu::always_inline]] static void through_softmax(const Panel* __restrict panel, float* __restrict weights,
                                                     float* __restrict slopes, plan::Range passing,
                                                     const Statistic* of_rows, float scale) {
    const int width = Kit::width_of(panel->count);
    for (int row = passing.first; row < passing.end; ++row, weights += lanes, slopes += lanes) {
      const Statistic of_row = KeepsKeys ? of_rows[row - passing.first] : Statistic{};
      for (int lane = 0; lane < width; ++lane) {
        const float lse = KeepsKeys ? of_row.lse : panel->lse[lane];
        const float weight = decay(lse - panel->sights.if_seen(lane, row, weights[lane] * scale, -infinity));
        weights[lane] = panel->sights.if_seen(lane, row, weight, 0);
        slopes[lane] = panel->sights.if_seen(
            lane, row, weight * (slopes[lane] - (KeepsKeys ? of_row.mean : panel->mean[lane])), 0);
      }
    }
  }

  const plan::AttentionProblem* problem_;
  const Statistic* statistics_;
  Passing first_, first_turned_, second_, second_turned_;
  float* weights_;
  float* slopes_;
  std::array<Panel, Kit::together> panels_;
};

}  // namespace tegula::cpu::attending
