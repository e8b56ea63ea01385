#include "tensorjoule/workloads/conv.hpp"

#include <memory>

#include "../output.hpp"
#include "../protocol_options.hpp"
#include "../values.hpp"
#include "layer_options.hpp"
#include "tables.hpp"

namespace tj::cli {
namespace {

struct ConvArguments {
  ConvStudyOptions plain;
  LayerOptions layer;
  ProtocolOptions protocol;
  std::vector<std::string> images, formats, impls;
  std::string output, fill = "random", kernel = "auto", tile, cluster;

  [[nodiscard]] ConvStudyOptions parsed() const {
    ConvStudyOptions options = plain;
    options.shapes = layer.layers(images);
    if (!formats.empty()) {
      options.formats = parse_choices(formats, parse_format,
                                      {kConvStudyFormats.begin(), kConvStudyFormats.end()});
    }
    options.impls = parse_choices(impls, parse_conv_impl, options.impls);
    if (!output.empty()) options.output = parse_format(output);
    options.fill = parse_fill(fill);
    options.protocol = protocol.protocol();
    options.planner.kernel = parse_conv_kernel(kernel);
    parse_forced_sides(tile, "--tile", options.planner.tile_pixels, options.planner.tile_filters);
    if (!cluster.empty()) {
      options.planner.cluster = static_cast<int>(parse_size(cluster, "--cluster"));
    }
    return options;
  }
};

void define_conv(Command command) {
  auto given = std::make_shared<ConvArguments>();
  command.option("IMAGES", given->images, "NxHxWxC: batch, height, width and channels");
  given->layer.add_to(command);
  command.flag("--suite", given->plain.suite, "Add ten layers of well-known networks");
  command
      .option("--format", given->formats,
              "all, or of fp32 tf32 bf16 fp16 e4m3 int8 (default: fp32,fp16)")
      .comma_list()
      .value_name("LIST");
  command.option("--output", given->output, "The result's format").value_name("NAME");
  command.option("--impl", given->impls, "own and cudnn (default: all)")
      .comma_list()
      .value_name("LIST");
  command.option("--fill", given->fill, "Operands, as in gemm").value_name("NAME").show_default();
  command.option("--seed", given->plain.seed, "Their seed").value_name("N").show_default();
  command.option("--kernel", given->kernel, "Our kernel: auto, im2col, patches or strips")
      .value_name("NAME")
      .show_default();
  command.option("--tile", given->tile, "Force its tile, as pixels by filters").value_name("MxN");
  command.option("--cluster", given->cluster, "Force 1 block to a cluster, or 2").value_name("N");
  command.option("--search-effort", given->plain.search_effort, "Scales cuDNN's search time")
      .value_name("X")
      .show_default();
  given->protocol.add_to(command);
  command.example("tensorjoule conv 256x14x14x256 --filters 256 --window 3 --format all");
  command.example("tensorjoule conv 64x56x56x60 64x56x56x64 --filters 64 --window 3");
  command.example("tensorjoule conv --suite --format fp16,int8,e4m3 --quick");
  run_study(
      command, [given](const Observer& observer) { return study_conv(given->parsed(), observer); },
      conv_tables);
}

const Registration kConv("conv", "Measure convolutions, ours beside cuDNN's", define_conv);

}  // namespace
}  // namespace tj::cli
