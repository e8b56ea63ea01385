#include "baseline/gpu/cusparselt.hpp"

#include <algorithm>
#include <vector>

#include "baseline/gpu/cusparselt_library.hpp"
#include "core/fail.hpp"
#include "core/integers.hpp"
#include "gemm/plan/epilogue.hpp"
#include "gpu/buffer.hpp"
#include "gpu/device.hpp"
#include "tensorjoule/gpu.hpp"

namespace tj::gemm {
namespace cusparselt {
namespace {

using Owned = std::shared_ptr<Opaque>;

// `init` fills an object in, which `destroy` later ends.
template <class Init>
Owned owned(Status (*destroy)(const Opaque*), const char* doing, Init init) {
  auto object = std::make_unique<Opaque>();
  check(init(object.get()), doing);
  return {object.release(), [destroy](Opaque* ending) {
            const std::unique_ptr<Opaque> memory(ending);
            if (destroy != nullptr) destroy(ending);
          }};
}

cudaDataType type_of(Format format) {
  switch (format) {
    case Format::fp16:
      return CUDA_R_16F;
    case Format::bf16:
      return CUDA_R_16BF;
    case Format::e4m3:
      return CUDA_R_8F_E4M3;
    case Format::int8:
      return CUDA_R_8I;
    case Format::int32:
      return CUDA_R_32I;
    case Format::fp32:
      return CUDA_R_32F;
    default:
      refuse("cuSPARSELt does not take {}", name(format));
  }
}

// The weights come first, as they do in the instruction, so our row-major C is column-major here.
struct Product {
  explicit Product(const GemmProblem& problem) {
    const Library& calls = library();
    const std::int64_t m = problem.shape.m;
    const std::int64_t n = problem.shape.n;
    const std::int64_t k = problem.shape.k;
    const cudaDataType type = type_of(problem.format);
    const auto alignment = static_cast<std::uint32_t>(std::min(problem.pointer_alignment, 128));
    constexpr const char* kDoing = "describing the product";
    weights = owned(calls.destroy_matrix, kDoing, [&](Opaque* made) {
      return calls.init_sparse(handle.get(), made, n, k, problem.b.stride, alignment, type,
                               Layout::row_major, Sparsity::half);
    });
    rows = owned(calls.destroy_matrix, kDoing, [&](Opaque* made) {
      return calls.init_dense(handle.get(), made, m, k, problem.a.stride, alignment, type,
                              Layout::row_major);
    });
    results = owned(calls.destroy_matrix, kDoing, [&](Opaque* made) {
      return calls.init_dense(handle.get(), made, n, m, problem.c_stride, alignment,
                              type_of(problem.output.value_or(problem.format)),
                              Layout::column_major);
    });
    product = owned(nullptr, kDoing, [&](Opaque* made) {
      return calls.init_product(handle.get(), made, Operation::as_it_is, Operation::transposed,
                                weights.get(), rows.get(), results.get(), results.get(),
                                is_integer(problem.format) ? Compute::int32 : Compute::fp32);
    });
  }

  Owned handle = owned(library().destroy, "starting", library().init);
  Owned weights;
  Owned rows;
  Owned results;
  Owned product;
};

// One way to run a product. Version 0.8.0 has faulted with many of these alive for one product, so
// the choice among them is left to its own search.
class Plan {
 public:
  // It starts with the library's own choice.
  explicit Plan(const Product& product) : handle_(product.handle.get()) {
    const Library& calls = library();
    constexpr const char* kDoing = "planning the product";
    selection_ = owned(calls.destroy_selection, kDoing, [&](Opaque* made) {
      return calls.init_selection(handle_, made, product.product.get(), Algorithm::usual);
    });
    follow_selection(product);
  }

  // A search leaves its choice in the selection. The plan that it used can fault in a CUDA graph.
  void follow_selection(const Product& product) {
    plan_ = owned(library().destroy_plan, "planning the product", [&](Opaque* made) {
      return library().init_plan(handle_, made, product.product.get(), selection_.get());
    });
  }

  [[nodiscard]] int chosen(Choice choice) const {
    int value = 0;
    check(library().get_choice(handle_, selection_.get(), choice, &value, sizeof value),
          "naming an algorithm");
    return value;
  }

  [[nodiscard]] std::size_t workspace_bytes() const {
    std::size_t bytes = 0;
    check(library().workspace_bytes(handle_, plan_.get(), &bytes), "sizing its workspace");
    return bytes;
  }

  [[nodiscard]] gpu::Buffer compressed(const void* dense) const {
    constexpr const char* kDoing = "compressing the weights";
    std::size_t bytes = 0;
    std::size_t scratch_bytes = 0;
    check(library().compressed_bytes(handle_, plan_.get(), &bytes, &scratch_bytes), kDoing);
    gpu::Buffer weights(bytes);
    const gpu::Buffer scratch(scratch_bytes);
    check(library().compress(handle_, plan_.get(), dense, weights.data(), scratch.data(), nullptr),
          kDoing);
    wait_for(nullptr);
    return weights;
  }

  // `entry` multiplies, or searches.
  void call(Multiply* entry, const GemmOperands& operands, Stream stream) const {
    constexpr float kAlpha = 1;
    constexpr float kBeta = 0;
    check(entry(handle_, plan_.get(), &kAlpha, operands.b, operands.a, &kBeta, operands.c,
                operands.c, operands.workspace, &stream, 1),
          "multiplying");
  }

 private:
  const Opaque* handle_;
  Owned selection_;
  Owned plan_;
};

}  // namespace
}  // namespace cusparselt

struct CusparseLtGemm::State {
  explicit State(const GemmProblem& problem) : product(problem) {}

  cusparselt::Product product;
  cusparselt::Plan plan{product};
  std::vector<gpu::Buffer> weights;
  gpu::Buffer workspace;
  bool searched = false;

  void search(const GemmOperands& dense) {
    const gpu::Buffer trial = plan.compressed(dense.b);
    const gpu::Buffer room(plan.workspace_bytes());
    plan.call(cusparselt::library().search,
              {.a = dense.a, .b = trial.data(), .c = dense.c, .workspace = room.data()}, nullptr);
    wait_for(nullptr);
    plan.follow_selection(product);
    searched = true;
  }
};

GemmProblem CusparseLtGemm::padded(const GemmProblem& problem) {
  const auto [m, n, k] = problem.shape;
  if (problem.recipe != Recipe::plain || !formats::is_identity(problem.epilogue) ||
      problem.batch != 1 || problem.groups != 0 || std::min({m, n, k}) < 1) {
    refuse("the cuSPARSELt baseline takes one plain product, with no epilogue and no size of 0");
  }
  // Its manual asks for 32 bytes along each side of the sparse matrix, and 16 of the others.
  const int unit = 128 / bits(problem.format);
  return resolved({.shape = {round_up(m, unit), round_up(n, 2 * unit), round_up(k, 2 * unit)},
                   .format = problem.format,
                   .output = problem.output,
                   .pointer_alignment = problem.pointer_alignment,
                   .accumulation = problem.accumulation});
}

CusparseLtGemm::CusparseLtGemm(const GemmProblem& problem, const GemmOperands& operands,
                               std::size_t copies, double effort) {
  if (padded(problem).shape != problem.shape || problem.a.order != Order::row_major ||
      problem.b.order != Order::column_major) {
    refuse("cuSPARSELt does not take {} in {} as it is; pad it, and lay A and B along K",
           to_string(problem.shape), name(problem.format));
  }
  gpu::current_device();
  auto state = std::make_shared<State>(resolved(problem));
  if (effort > 0) state->search(operands);
  // How the weights are compressed may depend on the configuration, so that comes first.
  while (state->weights.size() < copies)
    state->weights.push_back(state->plan.compressed(operands.b));
  state->workspace = gpu::Buffer(state->plan.workspace_bytes());
  state_ = std::move(state);
}

void CusparseLtGemm::run(const void* a, std::size_t copy, void* c, Stream stream) const {
  const void* const weights = state_->weights.at(copy).data();
  state_->plan.call(cusparselt::library().multiply,
                    {.a = a, .b = weights, .c = c, .workspace = state_->workspace.data()}, stream);
}

std::string CusparseLtGemm::description() const {
  const auto version = [](libraryPropertyType part) {
    int number = 0;
    cusparselt::check(cusparselt::library().property(part, &number), "naming its version");
    return number;
  };
  const cusparselt::Plan& plan = state_->plan;
  const int splits = plan.chosen(cusparselt::Choice::split_k);
  return fmt::format(
      "cuSPARSELt {}.{}.{}, configuration {}{}, {}", version(MAJOR_VERSION), version(MINOR_VERSION),
      version(PATCH_LEVEL), plan.chosen(cusparselt::Choice::config),
      splits > 1 ? fmt::format(", split-K {}", splits) : "",
      state_->searched
          ? fmt::format("the best of {}", plan.chosen(cusparselt::Choice::config_count))
          : "not searched");
}

}  // namespace tj::gemm
