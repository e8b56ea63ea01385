#include "tensorjoule/meter/track.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <utility>

#include "bindings.hpp"
#include "interpreter.hpp"
#include "refuse.hpp"

// A span keeps the interpreter's lock: giving it up could cost milliseconds to get it back.
namespace tj::python {
namespace {

using Numbers = std::map<std::string, std::variant<double, std::int64_t>>;

/// A span as a `with` block. A loop that waits for each step pays for all of it, so it is native.
class SpanBlock {
 public:
  SpanBlock(Tracker& tracker, std::string name, const Numbers& counts, nb::callable find_stream)
      : tracker_(tracker), name_(std::move(name)), find_stream_(std::move(find_stream)) {
    for (const auto& [unit, count] : counts) {
      counts_[unit] = std::visit([](auto number) { return static_cast<double>(number); }, count);
    }
  }

  SpanBlock& enter() {
    if (open_) refuse("this span is open already; ask the run for another");
    const auto stream = nb::cast<std::uintptr_t>(call_python(find_stream_));
    open_.emplace(tracker_.span(name_, counts_, stream_of(stream)));
    return *this;
  }

  void add(std::string_view unit, double count) {
    if (!open_) refuse("a span takes more counts only inside its `with` block");
    open_->add(unit, count);
  }

  void exit(nb::handle kind, nb::handle /*error*/, nb::handle /*traceback*/) {
    if (open_) open_->end(kind.is_none() || kind.is(PyExc_GeneratorExit));
    open_.reset();
  }

 private:
  Tracker& tracker_;
  std::string name_;
  Counts counts_;
  nb::callable find_stream_;
  std::optional<Span> open_;
};

void start_tracker(Tracker* self, const std::optional<std::string>& uuid,
                   std::optional<double> idle_watts) {
  const TrackOptions options{.idle_watts = idle_watts};
  const Unlocked unlocked;
  new (self) Tracker(uuid ? Tracker(Meter(*uuid), options) : track(options));
}

void wait_for_tracker(const Tracker& tracker) { tracker.wait(raise_pending_signal); }

std::string total_as_record(const Tracker& tracker, std::string_view name,
                            std::optional<double> seconds) {
  return to_json_text(
      tracker.record(seconds ? tracker.latest(name, *seconds) : tracker.total(name)));
}

std::string merge_tracked_texts(const std::vector<std::string>& texts) {
  std::vector<Record> ranks;
  ranks.reserve(texts.size());
  for (const std::string& text : texts) ranks.push_back(parse_record(text, "a rank's run"));
  return to_json_text(merge_tracked(ranks));
}

}  // namespace

void bind_track(nb::module_& native) {
  nb::class_<Tracker>(native, "Tracker")
      .def("__init__", start_tracker, "uuid"_a.none(), "idle_watts"_a.none())
      .def("stop", [](Tracker& tracker, std::uintptr_t stream) { tracker.stop(stream_of(stream)); })
      .def("wait", wait_for_tracker, WithoutLock())
      .def("abandon", &Tracker::abandon)
      .def("revision", &Tracker::revision)
      .def("total", total_as_record, "name"_a, "seconds"_a.none())
      .def("record", [](const Tracker& tracker) { return to_json_text(tracker.record()); });
  nb::class_<SpanBlock>(native, "Span")
      .def(nb::init<Tracker&, std::string, const Numbers&, nb::callable>(), "tracker"_a, "name"_a,
           "counts"_a.noconvert(), "find_stream"_a, nb::keep_alive<1, 2>())
      .def("__enter__", &SpanBlock::enter, nb::rv_policy::none,
           nb::sig("def __enter__(self) -> typing.Self"))
      .def("__exit__", &SpanBlock::exit, "kind"_a.none(), "error"_a.none(), "traceback"_a.none());
  native.def("count_in_span", &SpanBlock::add);
  native.def("merge_tracked", merge_tracked_texts);
  native.def("path_of_this_rank", path_of_this_rank);
  native.attr("WHOLE_RUN") = Tracker::kWholeRun;
}

}  // namespace tj::python
