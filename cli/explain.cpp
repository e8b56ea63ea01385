#include "tensorjoule/workloads/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <memory>

#include "conv/layer_options.hpp"
#include "output.hpp"
#include "tensorjoule/core/sizes.hpp"
#include "tensorjoule/core/text.hpp"
#include "tensorjoule/record/workload_keys.hpp"
#include "tensorjoule/render/table.hpp"
#include "tensorjoule/render/units.hpp"
#include "tensorjoule/sparse/weights.hpp"
#include "values.hpp"

namespace tj::cli {
namespace {

constexpr NumberKey kPartOfEnergy{"share"};

double figure(const Json& row, const Field& key) { return number_of(row, key).value_or(0); }

std::string indented(std::string_view lines) {
  std::string text;
  for (std::size_t end = 0; (end = lines.find('\n')) != std::string_view::npos;) {
    text.append("  ").append(lines.substr(0, end + 1));
    lines.remove_prefix(end + 1);
  }
  return text;
}

std::string alignment_verdict(const Json& lines) {
  if (field(lines, key::aligned))
    return field(lines, key::bytes) == 128 ? "best" : "good; 128 B is better";
  return fmt::format("slow; make {} a multiple of {}", text_of(lines, key::dimension),
                     text_of(lines, key::multiple));
}

std::string alignment_section(const Json& row) {
  const auto boundary = [](const Json& lines) {
    return field(lines, key::bytes) == 0 ? "< 1 B" : text_of(lines, key::bytes) + " B";
  };
  return "Alignment\n" +
         indented(render::terminal_table(field(row, key::alignment),
                                         {render::text_column("lines of", key::matrices),
                                          render::text_column("along", key::dimension),
                                          {"start on", boundary},
                                          {"verdict", alignment_verdict, render::Align::left}}));
}

/// "1 wave", "1,024 tiles".
std::string counted(const Json& row, const Field& key, std::string_view singular) {
  return fmt::format("{} {}{}", render::grouped(text_of(row, key)), singular,
                     field(row, key) == 1 ? "" : "s");
}

std::string quantisation_section(const Json& row) {
  const int splits = field(row, key::split_k);
  const bool is_layer = text_of(row, key::shape).find("filters") != std::string::npos;
  return fmt::format(
      "Quantisation: {} of the SMs' time does useful work\n"
      "  {} of {}, {} inside {}{}\n"
      "  {} on {} SMs, {} full\n",
      render::percentage(figure(row, key::efficiency)), counted(row, key::tile_count, "tile"),
      text_of(row, key::tile), render::percentage(figure(row, key::tile_efficiency)),
      is_layer ? "the result" : "C",
      splits > 1 ? fmt::format(", each in {} pieces along K", splits) : "",
      counted(row, key::waves, "wave"), text_of(row, key::sms),
      render::percentage(figure(row, key::wave_efficiency)));
}

std::string roofline_section(const Json& row) {
  const Json& roof = field(row, key::roofline);
  const auto time = [&](const Field& key) { return render::quantity(figure(roof, key), "s"); };
  const auto scaled = [&](const Field& key, double unit = 1) {
    return render::significant(figure(roof, key) / unit);
  };
  return fmt::format(
      "Roofline: at least {}, bound by {}; {} with these tiles and waves\n"
      "  compute  {} at {} TOPS{}\n"
      "  memory   {} for {} at {} TB/s{}\n"
      "  {} operations a byte, against a ridge of {}\n",
      time(key::seconds), text_of(roof, key::bound), time(key::quantised_seconds),
      time(key::compute_seconds), scaled(key::peak_ops_per_second, 1e12),
      field(row, key::tensor_cores) ? "" : ", without tensor cores", time(key::memory_seconds),
      render::quantity(figure(roof, key::bytes), "B"), scaled(key::memory_bytes_per_second, 1e12),
      field(roof, key::fits_l2) ? "; repeated calls can find it in L2" : "",
      scaled(key::ops_per_byte), scaled(key::ridge_ops_per_byte));
}

std::string prediction_section(const Json& row) {
  if (!has(row, key::joules_split)) {
    return render::wrapped("No prediction: " + text_of(row, key::not_predicted), 100, "  ");
  }
  std::vector<Json> parts;
  for (const auto& [part, label] : {std::pair{key::arithmetic, "arithmetic"},
                                    {key::shared, "shared memory"},
                                    {key::l2, "L2"},
                                    {key::hbm, "HBM"},
                                    {key::idle, "idle"}}) {
    const double joules = figure(row, key::joules_split / part);
    parts.push_back(object({key::label(label), key::joules(joules),
                            kPartOfEnergy(joules / figure(row, key::joules))}));
    set_if_known(parts.back(), key::bytes, get(row, key::traffic / part));
  }
  const auto amount = [&](const Field& key, const char* unit) {
    return render::quantity(figure(row, key), unit);
  };
  return fmt::format("Predicted: {} and {} ({} net of idle), at {} and {:.0f} MHz{}\n  {}\n",
                     amount(key::seconds, "s"), amount(key::joules, "J"),
                     amount(key::net_joules, "J"), amount(key::power_watts, "W"),
                     figure(row, key::clock_mhz),
                     field(row, key::power_capped) ? ", held by the power cap" : "",
                     "our kernel: " + text_of(row, key::kernel)) +
         indented(
             render::terminal_table(parts, {render::text_column("part", key::label),
                                            render::quantity_column("energy", key::joules, "J"),
                                            render::percentage_column("share", kPartOfEnergy),
                                            render::quantity_column("traffic", key::bytes, "B")}));
}

std::string nearby_section(const Json& row) {
  if (field(row, key::nearby).empty()) return "No nearby shape wastes noticeably less.\n";
  const auto work = [](const Json& other) {
    return fmt::format("{:+.1f}%", 100 * (figure(other, key::macs_ratio) - 1));
  };
  const auto aligned = [](const Json& other) { return field(other, key::aligned) ? "yes" : "no"; };
  return "Nearby shapes that waste less\n" +
         indented(render::terminal_table(field(row, key::nearby),
                                         {render::text_column("shape", key::shape),
                                          {"MACs", work},
                                          {"aligned", aligned, render::Align::left},
                                          render::text_column("tile", key::tile),
                                          render::count_column("tiles", key::tile_count),
                                          render::count_column("waves", key::waves),
                                          render::percentage_column("useful", key::efficiency),
                                          render::quantity_column("time", key::seconds, "s"),
                                          render::quantity_column("energy", key::joules, "J")}));
}

/// Such as "bf16 w4a16 (cold)".
std::string explained_way(const Json& row) {
  std::string way = text_of(row, key::format);
  if (get(row, key::recipe) != name(Recipe::plain)) way += " " + text_of(row, key::recipe);
  if (get(row, key::sparse) == true) way += " sparse";
  return get(row, key::cold) == true ? way + " (cold)" : way;
}

/// Empty unless there are predictions for `shape` to choose between.
std::string ranking_section(const Record& record, const std::string& shape) {
  std::vector<Json> rows;
  std::ranges::copy_if(record.rows, std::back_inserter(rows), [&](const Json& row) {
    return get(row, key::shape) == shape && has(row, key::joules);
  });
  if (rows.size() < 2) return "";
  std::ranges::stable_sort(rows, {}, [](const Json& row) { return figure(row, key::joules); });
  return fmt::format("{}, cheapest first (modelled)\n", shape) +
         indented(render::terminal_table(
             rows, {{"format", explained_way, render::Align::left},
                    render::quantity_column("time", key::seconds, "s"),
                    render::quantity_column("energy", key::joules, "J"),
                    render::quantity_column("net of idle", key::net_joules, "J")}));
}

std::string explain_text(const Record& record) {
  std::vector<std::string> sections;
  std::vector<std::string> shapes;
  for (const Json& row : record.rows) {
    const std::string shape = text_of(row, key::shape);
    if (std::ranges::count(shapes, shape) == 0) shapes.push_back(shape);
    sections.push_back(fmt::format("{} in {} on the {} (modelled)\n", shape, explained_way(row),
                                   text_of(row, key::model)));
    for (const auto section : {alignment_section, quantisation_section, roofline_section,
                               prediction_section, nearby_section}) {
      sections.push_back(section(row));
    }
  }
  for (const std::string& shape : shapes) sections.push_back(ranking_section(record, shape));
  std::erase(sections, "");
  return fmt::format("{}", fmt::join(sections, "\n"));
}

struct ExplainArguments {
  std::vector<std::string> shapes, formats, recipes;
  std::string gpu, tile, probe;
  bool cold = false, sparse = false;
  LayerOptions layer;

  [[nodiscard]] ExplainOptions parsed() const {
    ExplainOptions options{.gpu = gpu, .cold = cold, .sparse = sparse};
    std::vector<std::string> images;
    for (const std::string& shape : shapes) {
      if (factors_of(shape).size() == 4) {
        images.push_back(shape);
      } else {
        options.shapes.push_back(parse_shape(shape));
      }
    }
    options.layers = layer.layers(images);
    if (!recipes.empty()) options.recipes = parse_choices(recipes, parse_recipe, {});
    if (std::ranges::any_of(recipes, means_all)) options.recipes.clear();
    if (options.recipes.empty() ||
        std::ranges::any_of(options.recipes, [](Recipe each) { return each != Recipe::plain; })) {
      options.formats = {"bf16"};  // which every recipe takes
    }
    if (!formats.empty()) options.formats = formats;
    parse_forced_sides(tile, "--tile", options.tile_m, options.tile_n);
    if (!probe.empty()) options.probe = read_valid_record(probe);
    return options;
  }
};

void define_explain(Command command) {
  auto given = std::make_shared<ExplainArguments>();
  command
      .option("SHAPE", given->shapes,
              "N or MxNxK, for C[M,N] = A[M,K]·B[K,N]; or NxHxWxC images to convolve")
      .required();
  given->layer.add_to(command);
  command.option("--format", given->formats, "all, or of the card's formats (default: fp16)")
      .comma_list();
  command
      .option("--recipe", given->recipes,
              fmt::format("all, or of {} (on bf16 by default)", fmt::join(kRecipeNames, " ")))
      .comma_list();
  command.flag("--cold", given->cold, "Every call reads B from HBM, as a model's layers do");
  command.flag("--sparse", given->sparse, "B is 2:4 weights, whose zeros are skipped");
  command
      .option("--gpu", given->gpu,
              fmt::format("One of {} (default: h100)", fmt::join(explain_gpus(), " ")))
      .value_name("NAME");
  command.option("--tile", given->tile, "The tile (default: our planner's, or 256x128)")
      .value_name("MxN");
  command.option("--probe", given->probe, "Predict from this record of 'probe --json'")
      .optional_path();
  command.example("tensorjoule explain 4096x4096x11008 --format int8");
  command.example("tensorjoule explain 16x28672x4096 --recipe all --cold");
  command.example("tensorjoule explain 2304x1544x4096 --gpu a100 --tile 256x128");
  command.example("tensorjoule explain 256x56x56x60 --filters 64 --window 3");
  run_study(
      command,
      [given](const Observer& observer) { return study_explain(given->parsed(), observer); },
      explain_text);
}

const Registration kExplain("explain", "Show why a matrix shape is slow, and predict its joules",
                            define_explain);

}  // namespace
}  // namespace tj::cli
