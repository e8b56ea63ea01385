#include "grid/schedule/nested.hpp"

#include "grid/schedule/layout.hpp"
#include "grid/schedule/nest_walker.hpp"

namespace tj::grid {

NestedPass::NestedPass(const Workload& workload, const Nest& levels)
    : workload_(workload),
      stages_(stages_of(workload)),
      nests_(stages_.size()),
      reads_(stages_.size()) {
  for (std::size_t stage = 0; stage < stages_.size(); ++stage) set_nest(stage, levels);
}

void NestedPass::set_nest(std::size_t stage, const Nest& levels) {
  nests_[stage] = fitted(levels, extents_of(stages_[stage]));
  reads_[stage] = count_reads(nests_[stage], extents_of(stages_[stage]));
}

std::vector<Band> NestedPass::bands() const {
  const std::size_t layers = workload_.layers.size() - 1;
  std::vector<Band> bands;
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    overlay(reads_[i].scratch, stages_[i].calls, bands);
  }

  std::vector<Band> weights(layers);
  std::array<std::vector<Band>, 2> hidden_users;
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    const auto& [layer, m, n, k, calls] = stages_[i];
    const auto [b_reads, a_reads, c_reads] = reads_[i].home;
    weights[layer] = {k * n, weights[layer].reads_per_cell + Count{calls} * b_reads};
    if (layer == 0) {
      bands.push_back({calls * m * k, a_reads});
    } else {
      hidden_users[(layer - 1) % 2].push_back({m * k, Count{calls} * a_reads});
    }
    if (layer + 1 == layers) {
      bands.push_back({calls * m * n, c_reads + 1});
    } else {
      hidden_users[layer % 2].push_back({m * n, Count{calls} * c_reads});
    }
  }
  bands.insert(bands.end(), weights.begin(), weights.end());
  for (std::vector<Band>& users : hidden_users) add_shared_buffer(users, bands);
  return bands;
}

Count NestedPass::steps() const {
  std::vector<Band> layout = bands();
  return pack(layout).steps;
}

Plan NestedPass::plan() const {
  std::vector<std::string> texts;
  texts.reserve(nests_.size());
  for (const Nest& nest : nests_) texts.push_back(to_string(nest));
  std::vector<Band> layout = bands();
  const Cost cost = pack(layout);
  return {.cost = cost,
          .rows = static_cast<std::int64_t>(stages_[0].m),
          .tiles = describe_stages(stages_, texts),
          .layout = std::move(layout),
          .emit = [pass = *this](std::ostream& stream) { pass.emit(stream); }};
}

void NestedPass::emit(std::ostream& stream) const {
  Emitter emitter(workload_);
  std::vector<std::uint64_t> hidden(workload_.layers.size() - 2);
  for (std::size_t turn = 0; turn < 2; ++turn) {
    std::uint64_t widest = 0;
    for (std::size_t i = turn; i < hidden.size(); i += 2) widest = std::max(widest, stages_[i].n);
    const std::uint64_t buffer = emitter.reserve(stages_[0].m * widest);
    for (std::size_t i = turn; i < hidden.size(); i += 2) hidden[i] = buffer;
  }
  std::vector<NestWalker> walkers;
  walkers.reserve(stages_.size());
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    walkers.emplace_back(nests_[i], extents_of(stages_[i]), extents_of(stages_[i]), emitter);
  }
  emitter.write(stream, hidden,
                [&](std::size_t stage, const Homes& homes) { walkers[stage].put_product(homes); });
}

}  // namespace tj::grid
