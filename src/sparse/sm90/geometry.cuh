#pragma once

#include <algorithm>

#include "core/integers.hpp"
#include "gemm/sm90/ring.cuh"
#include "sparse/gpu/kernels.hpp"
#include "sparse/layout.hpp"
#include "sparse/tiles.hpp"

namespace tj::sparse {

/// The sizes of one kernel, as gemm::Geometry has them: a row of kMaths on a row of kTiles.
template <int kMathRow, int kTileRow>
struct Geometry {
  static constexpr plan::Tile kTile = kTiles[kTileRow].tile;
  static constexpr int kM = kTile.m;
  static constexpr int kN = kTile.n;
  static constexpr bool kFewRows = kTile.shares_sm();
  static constexpr bool kSwapped = true;
  static constexpr bool kMulticasts = kTile.multicasts();

  static constexpr Format kA = kMaths[kMathRow].a;
  static constexpr bool kIntegerSums = kMaths[kMathRow].sums_integers();
  static constexpr bool kPromotes = kMaths[kMathRow].promotes();
  static constexpr bool kPairsColumns = true;
  static constexpr bool kCorrects = false;
  static constexpr bool kBlockScales = false;
  static constexpr bool kTransposes = false;
  static constexpr bool kTerms = false;
  static constexpr int kElementBytes = 1;

  static constexpr int kSlabBytes = slab_bytes(bits(kA));
  static constexpr int kSlabs = kN / kSlabOutputs;
  static_assert(kSlabs <= kSpareSlabs + 1);
  static constexpr int kConsumers = kSlabs == 4 ? 2 : kSlabs;
  static constexpr int kOwnSlabs = kSlabs / kConsumers;
  static constexpr int kSums = kM / 2 * kOwnSlabs;
  static constexpr int kConsumerWarps = kConsumers * 4;
  static constexpr int kBlocksPerSm = kFewRows ? 2 : 1;
  static constexpr int kThreads = kConsumerWarps * 32 + (kFewRows ? 64 : gemm::kWarpgroupThreads);

  static constexpr bool kDealsRegisters = !kFewRows;
  static constexpr int kProducerRegisters = kConsumers == 3 ? 32 : 24;
  static constexpr int kConsumerRegisters = kConsumers == 3 ? 160 : 240;

  // Stages get all but two slots for each consumer's results, and the slots what is left.
  static constexpr int kStageBytesOfA = kM * plan::kBlockBytes;
  static constexpr int kStageBytesOfB = round_up(kSlabs * kSlabBytes, 1024);
  static constexpr int kStageBytes = kStageBytesOfA + kStageBytesOfB;
  static constexpr int kSlotBytes = plan::slot_bytes(kM);
  static constexpr int kRoom = (kFewRows ? 112 : 226) * 1024;
  static constexpr int kStages =
      (kRoom - (kFewRows ? 0 : 2 * kConsumers * kSlotBytes)) / kStageBytes;
  static constexpr int kSlots =
      kFewRows ? 0 : std::min(4, (kRoom - kStages * kStageBytes) / (kConsumers * kSlotBytes));

  /// The slots follow the ring.
  static constexpr int kRingBytes = kStages * kStageBytes + 1024;
  static constexpr int kSharedBytes = kRingBytes + kConsumers * kSlots * kSlotBytes;
};

}  // namespace tj::sparse
