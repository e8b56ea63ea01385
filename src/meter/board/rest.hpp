#pragma once

#include <functional>
#include <span>

#include "meter/board/sampler.hpp"

namespace tj::meter {

/// An idle window, and the ticks at its ends.
struct Rest {
  IdleWindow window;
  Tick first;
  Tick last;
};

/// Waits for an idle window that opens no earlier than `from`.
Rest take_rest(const Sampler& sampler, double from, double seconds,
               const std::function<void()>& meanwhile = {});

/// The same, but for up to two seconds it waits for the driver to call the GPU idle, and then marks
/// the window as busy. The driver's word trails the work, so no single look can tell.
Rest take_first_rest(const Sampler& sampler, double from, double seconds,
                     const std::function<void()>& meanwhile = {});

/// Whether only work can explain `watts`. Heat and an open context raise idle power by less.
bool is_surely_work(double watts, double idle_watts);

/// Marks the windows whose power, beside the others' and the board's limit, shows work. The limit
/// does not count where the power is a whole module's.
void mark_busy_windows(std::span<IdleWindow> windows, const Board& board,
                       bool whole_module = false);

}  // namespace tj::meter
