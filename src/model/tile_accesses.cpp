#include "model/tile_accesses.hpp"

#include <bit>
#include <utility>

#include "tegula/core/error.hpp"
#include "tegula/layout/order.hpp"

namespace tegula::model {
namespace {

using sim::bank_rule;
using sim::SharedUse;

/// `place(lane)` is its first element.
template <class Place>
Access placed(BankRule rule, int cols, const Place& place) {
  std::vector<std::uint32_t> offsets(rule.phases.size() * rule.phases.front().size());
  for (int lane = 0; lane < std::ssize(offsets); ++lane) {
    const Position at = place(lane);
    offsets[lane] = 2 * (at.row * cols + at.col);
  }
  return {std::move(rule), std::move(offsets)};
}

/// Lanes go down `height` rows, and each takes a run along its row.
Access down_the_rows(BankRule rule, int cols, int height) {
  const int run = rule.bytes / 2;
  return placed(std::move(rule), cols, [=](int lane) { return Position{lane % height, lane / height * run}; });
}

/// Sixteen lanes read four rows of 16 elements. An operand of 512 takes two such reads, so their rows lie 8 apart.
Access transposing_read(int rows, int cols) {
  const int across = rows < 32 && cols >= 32 ? 2 : 1;
  const int apart = rows < 32 && cols < 32 ? 4 : 8;
  return placed(bank_rule(Target::gfx950, SharedUse::transposing_read, 8), cols, [=](int lane) {
    const int group = lane / 16;
    return Position{group / across * apart + lane % 16 / 4, group % across * 16 + lane % 4 * 4};
  });
}

}  // namespace

Target banks_of(const Sheet& sheet) {
  if (sheet.name == "m3max") detail::fail(Error::Kind::unsupported, "the banks of ", sheet.name, " are not known");
  return sheet.name == "mi355x" ? Target::gfx950 : sheet.name == "mi300x" ? Target::gfx942 : Target::sm90;
}

Access access_of(Target target, TileUse use, int rows, int cols) {
  for (const int side : {rows, cols}) {
    if (side >= 16 && side <= 256 && std::has_single_bit(static_cast<unsigned>(side))) continue;
    detail::fail(Error::Kind::value, "a tile's side is ", side, "; it must be a power of two from 16 to 256");
  }
  if (!detail::is_cdna(target)) {
    BankRule rule = bank_rule(Target::sm90, SharedUse::read, 16);
    rule.instruction = use == TileUse::write ? "stmatrix" : use == TileUse::read ? "ldmatrix" : "ldmatrix.trans";
    return down_the_rows(rule, cols, 16);
  }
  const bool is_cdna4 = target == Target::gfx950;
  if (use == TileUse::read) {
    const std::size_t bytes = rows >= 32 || cols >= 32 ? 16 : 8;
    return down_the_rows(bank_rule(target, SharedUse::read, bytes), cols, cols < 32 && rows >= 32 ? 32 : 16);
  }
  if (!is_cdna4) {
    detail::fail(Error::Kind::unsupported, use == TileUse::write ? "the phases of gfx942's ds_write_b64 are not known"
                                                                 : "gfx942 has no transposing read");
  }
  if (use == TileUse::transposed) return transposing_read(rows, cols);
  return down_the_rows(bank_rule(Target::gfx950, SharedUse::write, 8), cols, 16);
}

}  // namespace tegula::model
