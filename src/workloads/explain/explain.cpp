#include "tensorjoule/workloads/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/real.hpp"
#include "predict/conv_fit.hpp"
#include "predict/nearby.hpp"
#include "predict/prices.hpp"
#include "sparse/plan.hpp"
#include "tensorjoule/core/text.hpp"
#include "tensorjoule/record/workload_keys.hpp"
#include "tensorjoule/sparse/weights.hpp"
#include "workloads/conv/entries.hpp"
#include "workloads/without_repeats.hpp"

namespace tj {

namespace workloads {
namespace {

const cards::Datasheet& explained_card(const ExplainOptions& options) {
  std::string gpu = options.gpu;
  if (gpu.empty() && options.probe) gpu = predict::probed_gpu(*options.probe);
  if (const auto* sheet = cards::find_datasheet(gpu.empty() ? "h100" : gpu)) return *sheet;
  refuse("unknown card {:?}; use one of: {}", gpu, fmt::join(explain_gpus(), " "));
}

std::vector<const cards::CardFormat*> explained_formats(const std::vector<std::string>& names,
                                                        const cards::Datasheet& sheet) {
  std::vector<const cards::CardFormat*> formats;
  for (const std::string& name : names) {
    if (!means_all(name)) {
      formats.push_back(&sheet.format(name));
      continue;
    }
    for (const cards::CardFormat& format : sheet.formats) formats.push_back(&format);
  }
  return formats;
}

std::optional<plan::Tile> explained_tile(const ExplainOptions& options) {
  if (options.tile_m == 0 && options.tile_n == 0) return std::nullopt;
  if (options.tile_m < 1 || options.tile_n < 1) {
    refuse("a tile of {}x{} has no area; give both sides", options.tile_m, options.tile_n);
  }
  return plan::Tile{options.tile_m, options.tile_n};
}

bool takes(Recipe recipe, const cards::CardFormat& format) {
  return recipe == Recipe::plain ||
         (format.format && find_recipe(*format.format, recipe) != nullptr);
}

/// The recipes whose products the card has an instruction for.
std::vector<Recipe> recipes_of_card(const cards::Datasheet& sheet) {
  std::vector<Recipe> recipes;
  for (const RecipeTraits& row : kRecipes) {
    if (std::ranges::count(sheet.formats, row.instruction(), &cards::CardFormat::format) > 0)
      recipes.push_back(row.recipe);
  }
  std::ranges::sort(recipes);
  return without_repeats(recipes);
}

/// Each recipe that was named must suit some format, and each such format some recipe.
std::vector<predict::Target> explained_targets(const ExplainOptions& options,
                                               const cards::Datasheet& sheet) {
  const bool all = std::ranges::any_of(options.formats, means_all);
  const auto refuse_pair = [&](Recipe recipe, std::string_view format) {
    if (options.sparse) {
      refuse(
          "{} weights cannot be sparse in {}; use plain in fp16, bf16, int8 or e4m3, or w8a8 or "
          "fp8 in fp16 or bf16",
          name(recipe), format);
    }
    std::string names;
    for (const Format known : formats_of(recipe)) names.append(" ").append(name(known));
    refuse("{} does not take {}; use one of:{}", name(recipe), format, names);
  };
  if (options.sparse && sheet.card.compute_capability < 80) {
    refuse("the {} has no sparse tensor cores", sheet.model);
  }
  const auto tile = explained_tile(options);
  const std::vector<Recipe> recipes =
      options.recipes.empty() ? recipes_of_card(sheet) : options.recipes;
  std::vector<predict::Target> targets;
  for (const cards::CardFormat* format : explained_formats(options.formats, sheet)) {
    const std::size_t before = targets.size();
    for (const Recipe recipe : recipes) {
      if (!takes(recipe, *format)) continue;
      const bool narrow =
          recipe != Recipe::plain &&
          recipe_for(formats_of(recipe).front(), recipe).b.preparation == Preparation::shuffled;
      if (options.sparse && !(format->format && can_be_sparse(*format->format, recipe))) continue;
      targets.push_back({sheet, *format, tile, recipe, options.cold || narrow, options.sparse});
    }
    if (targets.size() == before && !all) refuse_pair(recipes.front(), format->name);
  }
  for (const Recipe recipe : options.recipes) {
    if (std::ranges::count(targets, recipe, &predict::Target::recipe) > 0) continue;
    refuse_pair(recipe, all ? "the card's formats" : options.formats.front());
  }
  return targets;
}

Json alignment_json(const predict::ShapeFit& fit) {
  Json list = Json::array();
  for (const predict::Alignment& lines : fit.alignments) {
    list.push_back(object({key::matrices(lines.matrices), key::dimension(lines.dimension),
                           key::usual(lines.usual), key::multiple(lines.multiple),
                           key::bytes(lines.bytes), key::aligned(lines.aligned())}));
  }
  return list;
}

Json roofline_json(const predict::ShapeFit& fit, const predict::Target& target) {
  const predict::Roofline& roof = fit.roofline;
  const double bandwidth = target.sheet.memory_bytes_per_second;
  return object(
      {key::seconds(roof.seconds()),
       key::bound(roof.compute_seconds >= roof.memory_seconds ? "compute" : "memory"),
       key::quantised_seconds(
           std::max(roof.compute_seconds / fit.quantisation.efficiency(), roof.memory_seconds)),
       key::compute_seconds(roof.compute_seconds), key::memory_seconds(roof.memory_seconds),
       key::bytes(roof.bytes), key::ops_per_byte(roof.ops / roof.bytes),
       key::ridge_ops_per_byte(target.peak_ops() / bandwidth),
       key::peak_ops_per_second(target.peak_ops()), key::memory_bytes_per_second(bandwidth),
       key::fits_l2(!target.cold && roof.bytes <= real(target.sheet.card.l2_bytes))});
}

/// What a row says of a product or a convolution.
struct Explained {
  std::string shape;
  predict::ShapeFit fit;
  std::string kernel;
  std::optional<predict::CallWork> work;  ///< where our kernel can run it
};

Explained explained(const predict::ShapeFit& fit, const cards::Card& card) {
  if (!fit.plan) return {to_string(fit.shape), fit};
  const auto describe = sparse::is_product(*fit.plan) ? sparse::describe_kernel : plan::describe;
  return {to_string(fit.shape), fit, describe(*fit.plan), predict::work_of(*fit.plan, card)};
}

Explained explained(const predict::ConvFit& fit, const cards::Card& card) {
  if (!fit.plan) return {to_string(fit.problem.shape), fit.product};
  return {to_string(fit.problem.shape), fit.product, conv::describe(*fit.plan),
          predict::work_of(*fit.plan, card)};
}

/// "all" means those of the card's formats that have a convolution.
std::optional<predict::ConvFit> fit_of_layer(const ConvShape& layer, const ExplainOptions& options,
                                             const predict::Target& target) {
  if (target.recipe != Recipe::plain || target.cold || target.sparse) {
    refuse("a convolution takes no recipe, and no cold or sparse weights");
  }
  const std::optional<Format> format = target.format.format;
  if (format && std::ranges::count(kConvStudyFormats, *format) > 0) {
    return predict::fit_conv(studied_conv(layer, *format), target);
  }
  if (std::ranges::any_of(options.formats, means_all)) return std::nullopt;
  refuse("there is no convolution in {}; use fp16, bf16, tf32, int8 or e4m3", target.format.name);
}

/// One card's rows.
class Explainer {
 public:
  Explainer(const cards::Datasheet& sheet, const std::optional<Record>& given_probe)
      : sheet_(sheet) {
    const std::optional<Record> bundled =
        given_probe ? std::nullopt : predict::bundled_probe(sheet);
    if (const auto& probe = given_probe ? given_probe : bundled)
      prices_ = predict::read_prices(*probe, sheet);
  }

  template <class Fit>
  [[nodiscard]] Json row(const Fit& given, const std::vector<Fit>& near,
                         const predict::Target& target) const {
    const Explained subject = explained(given, sheet_.card);
    const predict::ShapeFit& fit = subject.fit;
    Json row = object(
        {key::evidence(evidence::kModelled), key::workload("explain"), key::shape(subject.shape),
         key::format(target.format.name), key::recipe(name(target.recipe)), key::cold(target.cold),
         key::gpu(sheet_.name), key::model(sheet_.model), key::sms(sheet_.card.sm_count),
         key::tensor_cores(target.format.tensor_cores)});
    if (target.sparse) set(row, key::sparse, true);
    add_fit(row, subject);
    set(row, key::alignment, alignment_json(fit));
    set(row, key::roofline, roofline_json(fit, target));
    if (const std::string reason = why_not_predicted(subject); !reason.empty()) {
      set(row, key::not_predicted, reason);
    }
    Json& nearby = slot(row, key::nearby) = Json::array();
    for (const Fit& each : near) {
      const Explained other = explained(each, sheet_.card);
      Json entry = object(
          {key::shape(other.shape), key::macs_ratio(other.fit.roofline.ops / fit.roofline.ops)});
      add_fit(entry, other);
      nearby.push_back(std::move(entry));
    }
    if (fit.roofline.bytes > real(sheet_.card.memory_bytes)) {
      set(row, key::warnings,
          Json::array({fmt::format("the matrices take {:.4g} GB, more than the card has",
                                   fit.roofline.bytes / 1e9)}));
    }
    return row;
  }

 private:
  [[nodiscard]] std::string why_not_predicted(const Explained& subject) const {
    if (!subject.work) return subject.fit.why_no_plan;
    if (!prices_) {
      return fmt::format(
          "there is no probe record of the {}; save one with 'probe --json', and "
          "give it with --probe",
          sheet_.model);
    }
    for (const auto& [format, count] : subject.work->macs) {
      if (prices_->macs_of(subject.work->sparse).contains(format)) continue;
      return fmt::format("the probe record has no metered {}wgmma row of {}",
                         subject.work->sparse ? "sparse " : "", name(format));
    }
    return {};
  }

  void add_fit(Json& row, const Explained& subject) const {
    const predict::Quantisation& cut = subject.fit.quantisation;
    set(row, key::aligned, subject.fit.misalignments() == 0);
    set(row, key::tile, fmt::format("{}x{}", cut.tile.m, cut.tile.n));
    set(row, key::split_k, cut.splits);
    set(row, key::tile_count, cut.tiles);
    set(row, key::waves, cut.waves);
    set(row, key::tile_efficiency, cut.tile_efficiency);
    set(row, key::wave_efficiency, cut.wave_efficiency);
    set(row, key::efficiency, cut.efficiency());
    if (!subject.work) return;
    set(row, key::kernel, subject.kernel);
    if (prices_ && why_not_predicted(subject).empty()) {
      add_prediction(row, predict::predict(*subject.work, *prices_));
    }
  }

  void add_prediction(Json& row, const predict::Prediction& call) const {
    const predict::EnergySplit& joules = call.joules;
    set(row, key::seconds, call.seconds);
    set(row, key::joules, joules.total());
    set(row, key::net_joules, joules.net());
    set(row, key::joules_split,
        object({key::arithmetic(joules.arithmetic), key::shared(joules.shared), key::l2(joules.l2),
                key::hbm(joules.hbm), key::idle(joules.idle)}));
    set(row, key::traffic,
        object({key::shared(std::round(call.traffic.shared)), key::l2(std::round(call.traffic.l2)),
                key::hbm(std::round(call.traffic.hbm))}));
    set(row, key::power_watts, joules.total() / call.seconds);
    set(row, key::clock_mhz, call.hertz / 1e6);
    set(row, key::power_capped, call.hertz < sheet_.boost_hertz);
  }

  const cards::Datasheet& sheet_;
  std::optional<predict::Prices> prices_;
};

}  // namespace
}  // namespace workloads

std::vector<std::string> explain_gpus() {
  std::vector<std::string> names;
  for (const cards::Datasheet& sheet : cards::datasheets()) names.emplace_back(sheet.name);
  return names;
}

Record study_explain(const ExplainOptions& options, const Observer& observer) {
  const cards::Datasheet& sheet = workloads::explained_card(options);
  if ((options.shapes.empty() && options.layers.empty()) || options.formats.empty()) {
    refuse("give a shape and a format to explain");
  }
  const std::vector<predict::Target> targets = workloads::explained_targets(options, sheet);
  for (const auto& [m, n, k] : options.shapes) {
    if (std::min({m, n, k}) < 1 || std::max({m, n, k}) > kMaxDimension) {
      refuse("shape {}x{}x{}: each size must be from 1 to {}", m, n, k, kMaxDimension);
    }
  }
  const workloads::Explainer explainer(sheet, options.probe);

  Record record = new_record();
  for (const Shape& shape : options.shapes) {
    for (const predict::Target& target : targets) {
      const predict::ShapeFit fit = predict::fit_shape(shape, target);
      observer.finish_row(record, explainer.row(fit, predict::nearby_shapes(fit, target), target));
    }
  }
  for (const ConvShape& layer : options.layers) {
    for (const predict::Target& target : targets) {
      if (const auto fit = workloads::fit_of_layer(layer, options, target)) {
        observer.finish_row(record, explainer.row(*fit, nearby_layers(*fit, target), target));
      }
    }
  }
  return record;
}

}  // namespace tj
