// Lets programs link while gpu/ has only the baseline. Every plan is refused.

#include "tensorjoule/mlp.hpp"

#include "core/fail.hpp"

namespace tj {
namespace {

[[noreturn]] void no_network_kernels() {
  fail(ErrorKind::cannot_measure, "this build has no network kernels; use --impl eager,graph");
}

}  // namespace

struct Mlp::State {};

Mlp::Mlp(const Network&, std::int64_t, std::int64_t, const MlpOptions&) { no_network_kernels(); }
Mlp::Mlp(Mlp&&) noexcept = default;
Mlp& Mlp::operator=(Mlp&&) noexcept = default;
Mlp::~Mlp() = default;
void Mlp::run(const void*, void*, Stream) { no_network_kernels(); }
MlpKernel Mlp::kernel() const { no_network_kernels(); }
std::int64_t Mlp::launches() const { no_network_kernels(); }
std::int64_t Mlp::physical_macs() const { no_network_kernels(); }
std::size_t Mlp::device_bytes() const { no_network_kernels(); }
std::string Mlp::description() const { no_network_kernels(); }

}  // namespace tj
