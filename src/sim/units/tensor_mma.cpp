// The matrix unit that works in tensor memory, and its copies of scales.

#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include "sim/machine.hpp"
#include "sim/units/barriers.hpp"
#include "sim/units/shared_operand.hpp"
#include "tegula/formats/block_codes.hpp"
#include "tegula/formats/element.hpp"

namespace tegula::sim {
namespace {

using detail::InstructionDescriptor;
using detail::MatrixDescriptor;
using detail::TensorKind;

constexpr int rows = TensorAddress::lanes;

void check_descriptor(std::uint64_t bits, Site site) {
  if (MatrixDescriptor::decode(bits).encode_for_tensor_memory() != bits)
    Machine::current().fault(site, "the matrix descriptor 0x", std::hex, bits, " is invalid, or is not simulated");
}

class Product {
 public:
  explicit Product(const TensorProduct& given)
      : given_(given), form_(InstructionDescriptor::decode(given.kind, given.instruction)) {
    const bool has_types = form_.kind == TensorKind::i8 || is_packed() ? form_.a_type == 1 && form_.b_type == 1
                           : form_.kind == TensorKind::f16 ? form_.a_type == form_.b_type && form_.a_type <= 1
                                                           : form_.a_type <= 1 && form_.b_type <= 1;
    // "Matrix Shape", "Transpose and Negate operations" and "Scale Factor A ID" of the PTX manual.
    const bool has_shape = form_.n >= 16 && form_.n <= 256 && form_.n % 16 == 0 &&
                           !(is_packed() && (form_.a_transposed || form_.b_transposed)) &&
                           form_.scale_byte % detail::scales_in_instruction(form_.kind) == 0;
    if (!has_types || !has_shape || form_.encode() != given.instruction) {
      Machine::current().fault(given.site, "the instruction descriptor 0x", std::hex, given.instruction,
                               " is invalid, or is not simulated");
    }
    check_descriptor(given.a, given.site);
    check_descriptor(given.b, given.site);
  }

  void check(Epoch done, const Clock& before) const {
    const Machine& machine = Machine::current();
    const Access read = machine.access(Use::read, Proxy::asynchronous, done, given_.site);
    a().check(read, before);
    b().check(read, before);
    if (detail::is_block_scaled(form_.kind)) {
      machine.check_tensor(given_.a_scales, rows, rows / 32, read, before);
      machine.check_tensor(given_.b_scales, rows, (form_.n + 31) / 32, read, before);
    }
    if (given_.accumulate) machine.check_tensor(given_.sum, rows, form_.n, read, before);
    machine.check_tensor(given_.sum, rows, form_.n, machine.access(Use::write, read.proxy, done, read.site), before);
  }

  /// Each block of k is added up in float32, where 32 products of int8 are exact, and then scaled.
  void run(Block& block) const {
    const std::vector<float> left = values_of(block, a(), form_.a_type);
    const std::vector<float> right = values_of(block, b(), form_.b_type);
    const int blocks = detail::scales_in_instruction(form_.kind);
    const int length = depth() / blocks;
    const std::size_t n = form_.n;
    std::vector<double> of_cols(n);
    for (int part = 0; part < blocks; ++part) {
      for (int row = 0; row < rows; ++row) {
        for (int col = 0; col < form_.n && row % 32 == 0; ++col)
          of_cols[col] = scale_of(block, given_.b_scales.moved(row, 0), col, part);
        std::array<float, 256> terms{};
        for (int k = part * length; k < (part + 1) * length; ++k) {
          const float factor = left[k * rows + row];
          for (std::size_t col = 0; col < n; ++col) terms[col] += factor * right[k * n + col];
        }
        const double of_row = scale_of(block, given_.a_scales.moved(row / 32 * 32, 0), row, part);
        std::uint32_t* const sums = &block.tensor[given_.sum.moved(row, 0)];
        if (part == 0 && !given_.accumulate) std::fill_n(sums, n, 0);
        for (std::size_t col = 0; col < n; ++col) sums[col] = plus(sums[col], terms[col] * of_row * of_cols[col]);
      }
    }
  }

 private:
  [[nodiscard]] bool is_packed() const { return form_.kind == TensorKind::mxf4 || form_.kind == TensorKind::mxf4nvf4; }
  [[nodiscard]] unsigned element_bytes() const { return form_.kind == TensorKind::f16 ? 2 : 1; }
  [[nodiscard]] int depth() const { return is_packed() ? 64 : form_.kind == TensorKind::f16 ? 16 : 32; }

  [[nodiscard]] SharedRows a() const { return {given_.a, form_.a_transposed, element_bytes(), 0, rows}; }
  [[nodiscard]] SharedRows b() const {
    return {given_.b, form_.b_transposed, element_bytes(), 0, static_cast<unsigned>(form_.n)};
  }

  [[nodiscard]] std::uint32_t plus(std::uint32_t sum, double term) const {
    if (form_.kind == TensorKind::i8) return sum + static_cast<std::uint32_t>(static_cast<std::int32_t>(term));
    return detail::word_of(static_cast<float>(detail::float_of(sum) + term));
  }

  [[nodiscard]] float element_of(const std::array<std::uint8_t, 16>& chunk, std::size_t index, unsigned type) const {
    if (is_packed()) return detail::CodeForm::of(Format::mxfp4).decode(chunk.at(index / 2) >> (index % 2 * 4));
    if (form_.kind == TensorKind::i8) return static_cast<std::int8_t>(chunk.at(index));
    if (form_.kind != TensorKind::f16) {
      const Format like = type == InstructionDescriptor::e4m3 ? Format::mxfp8 : Format::mxfp8_e5m2;
      return detail::CodeForm::of(like).decode(chunk.at(index));
    }
    const auto bits = static_cast<std::uint16_t>(chunk.at(2 * index) | chunk.at(2 * index + 1) << 8U);
    return type == InstructionDescriptor::bf16 ? static_cast<float>(bf16::from_bits(bits))
                                               : static_cast<float>(fp16::from_bits(bits));
  }

  /// By k, and then by row.
  [[nodiscard]] std::vector<float> values_of(const Block& block, const SharedRows& operand, unsigned type) const {
    std::vector<float> values(std::size_t{operand.count} * depth());
    operand.each_chunk(given_.site, [&](std::uint32_t address, unsigned row, unsigned k) {
      std::array<std::uint8_t, 16> chunk{};
      std::memcpy(chunk.data(), &block.shared[address - shared_base], chunk.size());
      const unsigned first = (is_packed() ? 2 * k : k) * operand.count + row;
      for (int i = 0; i < depth() / 2; ++i)
        values[first + i * (operand.transposed ? 1 : operand.count)] = element_of(chunk, i, type);
    });
    return values;
  }

  /// `lanes` is the 32 that the row of the sum lies in, which read their own copy. UE4M3 has no sign bit.
  [[nodiscard]] double scale_of(Block& block, TensorAddress lanes, int line, int part) const {
    if (!detail::is_block_scaled(form_.kind)) return 1;
    const std::uint32_t byte = block.tensor[lanes.moved(line % 32, line / 32)] >> 8 * (form_.scale_byte + part) & 255U;
    return form_.kind == TensorKind::mxf4nvf4 ? detail::value_of_scale(Format::nvfp4, byte & 127U)
                                              : detail::value_of_scale(Format::mxfp8, byte);
  }

  TensorProduct given_;
  InstructionDescriptor form_;
};

/// The epoch of the running thread's next product or copy.
Epoch next_of(Epoch& stream) {
  if (stream.time == 0) stream = Machine::current().thread().block->cluster->new_agent(0);
  ++stream.time;
  return stream;
}

/// With all the products and copies that the running thread has started.
Clock with_own_work(Clock clock) {
  const TensorWork& work = Machine::current().thread().tensor;
  for (const Epoch last : {work.last_product, work.last_copy}) {
    if (last.time > 0) clock.learn(last);
  }
  return clock;
}

}  // namespace

void tensor_mma(const TensorProduct& product) {
  Thread& thread = Machine::current().thread();
  const Product checked(product);
  const Epoch done = next_of(thread.tensor.last_product);
  checked.check(done, with_own_work(thread.tensor.fenced));
  thread.tensor.unfinished.emplace_back([checked, block = thread.block] { checked.run(*block); });
}

void tensor_copy_scales(TensorAddress to, std::uint64_t from, Site site) {
  const Machine& machine = Machine::current();
  Thread& thread = machine.thread();
  check_descriptor(from, site);
  const MatrixDescriptor lines = MatrixDescriptor::decode(from);
  if (lines.swizzle_bytes != 0) machine.fault(site, "a copy of scales with a swizzle is not simulated");
  const Epoch done = next_of(thread.tensor.last_copy);
  const Access read = machine.access(Use::read, Proxy::asynchronous, done, site);
  machine.check_tensor(to, rows, 4, machine.access(Use::write, read.proxy, done, site), thread.tensor.fenced);
  std::array<const std::byte*, 32> sources{};
  for (unsigned line = 0; line < sources.size(); ++line) {
    const std::uint32_t address = lines.address + line / 8 * lines.stride_bytes + line % 8 * 16;
    sources.at(line) = machine.shared_bytes(*thread.block, address, 16, 16, site);
    machine.check_shared(*thread.block, address, 16, read, thread.tensor.fenced);
  }
  thread.tensor.unfinished.emplace_back([=, block = thread.block] {
    for (int lane = 0; lane < rows; ++lane) std::memcpy(&block->tensor[to.moved(lane, 0)], sources.at(lane % 32), 16);
  });
}

void tensor_commit(std::uint32_t barrier, unsigned blocks, Site site) {
  Machine& machine = Machine::current();
  if (machine.drops("tensor commit", site)) return;
  Thread& thread = machine.thread();
  // It is done when an empty product would be.
  const Access arrival = machine.access(Use::atomic, Proxy::asynchronous, next_of(thread.tensor.last_product), site);
  std::vector<Barrier*> barriers;
  for (unsigned rank = 0; blocks >> rank != 0; ++rank) {
    if ((blocks >> rank & 1U) != 0) barriers.push_back(&barrier_at(machine.visit(rank, arrival), barrier, site));
  }
  machine.defer([=, work = std::exchange(thread.tensor.unfinished, {}), clock = with_own_work(thread.clock)] {
    for (const auto& one : work) one();
    for (Barrier* each : barriers) arrive_at(*each, clock, 0, site);
  });
  thread.tick();
}

}  // namespace tegula::sim
