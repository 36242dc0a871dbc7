#include "cpu/exact/sums.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "cpu/exact/bins.hpp"
#include "cpu/exact/blocks.hpp"
#include "cpu/host_memory.hpp"
#include "cpu/threads.hpp"
#include "kernels/exact/terms.hpp"

namespace tegula::cpu {
namespace {

using plan::ExactProblem;

/// From here on a row goes into bins.
constexpr std::int64_t long_row = 1024;
/// Rows are cut into such pieces for the threads.
constexpr std::int64_t piece = exact::short_sum_terms;

template <class T>
void store(const plan::ExactResults& results, std::int64_t out, typename exact::Ieee<T>::Bits bits) {
  HostMemory::store(static_cast<decltype(bits)*>(results.out) + out, bits);
}

template <class T>
void finish(LimbSum<T>& sum, const plan::ExactResults& results, std::int64_t out, std::int64_t bias) {
  if (!results.is_limbs)
    return store<T>(results, out, sum.round(exact::Ending<T>::template of<HostMemory>(results, out, bias)));
  std::int64_t* limbs = static_cast<std::int64_t*>(results.out) + out * exact::Limbs<T>::count;
  sum.merge(limbs);
  std::ranges::copy(sum.limbs, limbs);
}

template <class Reader>
class Summer {
  using Summand = typename Reader::Summand;
  using T = typename Summand::Number;
  using Row = typename Reader::Row;
  /// Interleaved rows go together, a few terms of each in turn, so that each line of the cache is fetched once.
  static constexpr int together = 64 / sizeof(T);

 public:
  Summer(const Reader& reader, const ExactProblem& problem, int threads)
      : reader_(reader), problem_(&problem), threads_(threads) {}

  void run() {
    const std::int64_t rows = problem_->rows();
    const bool are_long = problem_->term_count() >= long_row;
    // Nothing may throw among the threads, so all is allocated first.
    if (are_long) bins_.resize(threads_);
    const bool are_together = problem_->has_interleaved_rows() && !problem_->results.is_limbs;
    const std::int64_t in_task = std::clamp<std::int64_t>(rows / (64 * threads_), are_together ? together : 1, 4096);
    std::vector<char> has_cut_rows(ceil_div(rows, in_task));
    for_each_task(std::ssize(has_cut_rows), threads_, [&](std::int64_t task, int worker) {
      const std::int64_t end = std::min((task + 1) * in_task, rows);
      for (std::int64_t index = task * in_task; index < end;) {
        const Row row = reader_.row(index);
        const std::int64_t count =
            are_together && row.count <= piece ? std::min<std::int64_t>(together, end - index) : 1;
        if (row.count > piece) {
          has_cut_rows[task] = 1;
        } else if (count > 1) {
          sum_together(index, count, worker);
        } else {
          sum_row(row, worker);
        }
        index += count;
      }
    });
    for (std::int64_t task = 0; task < std::ssize(has_cut_rows); ++task) {
      for (std::int64_t index = task * in_task; has_cut_rows[task] != 0 && index < std::min((task + 1) * in_task, rows);
           ++index) {
        if (const Row row = reader_.row(index); row.count > piece) sum_in_pieces(row);
      }
    }
  }

 private:
  using Window = exact::Window<Summand, HostMemory>;

  template <class Add>
  void each_term(const Row& row, std::int64_t first, std::int64_t end, const Add& add) const {
    reader_.each_run(row, first, end, [&](int count, const auto& read) {
      for (int i = 0; i < count; ++i) add(read(i));
    });
  }

  [[gnu::flatten]] void add(Window& window, const Row& row, std::int64_t first, std::int64_t end) const {
    each_term(row, first, end, [&](const Summand& term) { window.add(std::array{term}); });
  }

  bool try_rounding(Window& window, const Row& row) const {
    auto sum = window.sum();
    sum.mark(row.marks);
    typename Summand::Bits bits = 0;
    if (!sum.round_into(bits, problem_->results, row.out, row.bias)) return false;
    store<T>(problem_->results, row.out, bits);
    return true;
  }

  void sum_row(const Row& row, int worker) {
    if (row.count < long_row && !problem_->results.is_limbs) {
      Window window;
      add(window, row, 0, row.count);
      if (try_rounding(window, row)) return;
    }
    sum_exactly(row, worker);
  }

  void sum_together(std::int64_t first_row, std::int64_t count, int worker) {
    // Few enough that lines a power of two apart stay in one set of the cache.
    constexpr std::int64_t turn = 8;
    std::array<Row, together> rows{};
    std::array<Window, together> windows;
    for (int i = 0; i < count; ++i) rows[i] = reader_.row(first_row + i);
    for (std::int64_t first = 0; first < rows[0].count; first += turn) {
      for (int i = 0; i < count; ++i) add(windows[i], rows[i], first, std::min(first + turn, rows[i].count));
    }
    for (int i = 0; i < count; ++i) {
      if (!try_rounding(windows[i], rows[i])) sum_exactly(rows[i], worker);
    }
  }

  void sum_exactly(const Row& row, int worker) {
    LimbSum<T> sum;
    add(sum, row, 0, row.count, worker);
    sum.mark(row.marks);
    finish(sum, problem_->results, row.out, row.bias);
  }

  void sum_in_pieces(const Row& row) {
    std::vector<LimbSum<T>> sums(threads_);
    for_each_task(ceil_div(row.count, piece), threads_, [&](std::int64_t task, int worker) {
      add(sums[worker], row, task * piece, std::min((task + 1) * piece, row.count), worker);
      sums[worker].carry();
    });
    for (int worker = 1; worker < threads_; ++worker) sums[0].merge(sums[worker].limbs.data());
    finish(sums[0], problem_->results, row.out, row.bias);
  }

  [[gnu::flatten, gnu::noinline]] void add(LimbSum<T>& sum, const Row& row, std::int64_t first, std::int64_t end,
                                           int worker) {
    if (end - first >= long_row) {
      reader_.each_run(row, first, end, [&](int count, const auto& read) { add_run(sum, count, read, bins_[worker]); });
      return bins_[worker].empty_into(sum);
    }
    unsigned marks = 0;
    each_term(row, first, end, [&](const Summand& term) {
      marks |= term.marks();
      sum.add(term.magnitude(), term.is_negative(), term.exponent());
    });
    sum.mark(marks);
  }

  template <class Read>
  static void add_run(LimbSum<T>& sum, int count, const Read& read, Bins<Summand>& bins) {
    int first = 0;
    if constexpr (Summand::factor_count == 1) {
      constexpr int size = BlockAdder<T>::size;
      BlockAdder<T> blocks;
      while (read.terms.x_step == 1 && count - first >= size) {
        // Where the sizes are far apart they usually stay so, and trying each block would be in vain.
        const bool is_added = blocks.add(sum, read.x + first);
        const int end = std::min(first + (is_added ? 1 : 16) * size, count);
        if (!is_added) bins.add(sum, first, end, read);
        first = end;
      }
    }
    bins.add(sum, first, count, read);
  }

  Reader reader_;
  const ExactProblem* problem_;
  int threads_;
  std::vector<Bins<Summand>> bins_;
};

template <class T>
void run(const plan::DenseTerms& terms, const ExactProblem& problem, int threads) {
  const Batch& rows = problem.results.rows;
  if (terms.has_products) return Summer(exact::DenseReader<T, 2, HostMemory>{terms, rows}, problem, threads).run();
  Summer(exact::DenseReader<T, 1, HostMemory>{terms, rows}, problem, threads).run();
}

template <class T>
void run(const plan::SparseTerms& terms, const ExactProblem& problem, int threads) {
  Summer(exact::SparseReader<T, HostMemory>{terms, problem.results.rows}, problem, threads).run();
}

template <class T>
void run(const plan::StencilTerms& terms, const ExactProblem& problem, int threads) {
  std::array<exact::Tap, exact::Tap::most> taps{};
  int count = 0;
  for (int i = 0; i < terms.weight_count(); ++i) {
    if (const auto tap = exact::Tap::of<T, HostMemory>(terms, i); tap.template counts<T>()) taps.at(count++) = tap;
  }
  Summer(exact::StencilReader<T, HostMemory, const exact::Tap*>{terms, taps.data(), count}, problem, threads).run();
}

template <class T>
void run(const plan::LimbTerms& terms, const ExactProblem& problem, int threads) {
  constexpr int count = exact::Limbs<T>::count;
  if (terms.limbs == nullptr) {
    std::fill_n(static_cast<std::int64_t*>(problem.results.out), problem.rows() * count, 0);
    return;
  }
  for_each_task(problem.rows(), threads, [&](std::int64_t row, int /*worker*/) {
    const BatchOffsets at = problem.results.rows(row);
    LimbSum<T> sum;
    std::copy_n(terms.limbs + at.a * count, count, sum.limbs.begin());
    finish(sum, problem.results, at.out, at.bias);
  });
}

struct Arguments {
  ExactProblem problem;
  int threads;
};

void enter(const void* bytes) {
  const auto& in = *static_cast<const Arguments*>(bytes);
  std::visit(
      [&](const auto& terms) {
        if (in.problem.dtype == DType::float32) return run<float>(terms, in.problem, in.threads);
        run<double>(terms, in.problem, in.threads);
      },
      in.problem.terms);
}

constexpr Kernel kernel{.name = "cpu_exact", .argument_bytes = sizeof(Arguments), .host_entry = enter};

double cycles_of(const ExactProblem& problem) {
  const auto* dense = std::get_if<plan::DenseTerms>(&problem.terms);
  const double cycles_a_term = dense != nullptr && !dense->has_products ? 10 : 33;
  return cycles_a_term * (problem.term_count() + 5 * static_cast<double>(problem.rows()));
}

}  // namespace

plan::Catalogue<ExactProblem> exact_candidates() {
  return {{kernel.name, Target::host,
           [](const ExactProblem& /*problem*/, const DeviceInfo& /*device*/) { return std::nullopt; },
           [](const ExactProblem& problem, const DeviceInfo& device) {
             return cycles_of(problem) / threads_for(cycles_of(problem), device.processors) / 3e9;
           },
           [](const ExactProblem& problem, runtime::Backend& backend) {
             const Arguments arguments{problem, threads_for(cycles_of(problem), backend.info().processors)};
             return plan::Plan{0, [=](std::byte* /*workspace*/) { return std::vector{Launch(kernel, {}, arguments)}; }};
           }}};
}

}  // namespace tegula::cpu
