#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tj::render {

/// Logarithmic, unless it is in per cent or has categories, which coordinates then index.
struct Axis {
  std::string title;
  std::string unit;  ///< without one, ticks are powers of ten
  std::vector<std::string> categories;
  bool percent = false;  ///< linear, for shares from 0 to 1
};

/// A value and the ends of its error bar, which are 0 when it has none.
struct Coordinate {
  double value = 0;
  double low = 0;
  double high = 0;
};

struct Point {
  Coordinate x;
  Coordinate y;
  std::string label;  ///< drawn beside the point
};

enum class Marker : std::uint8_t { disc, square, triangle, diamond, ring, none };
enum class Line : std::uint8_t { none, solid, dashed };

struct Series {
  std::string name;
  std::string colour;
  Marker marker = Marker::disc;
  Line line = Line::none;
  std::vector<Point> points;
};

struct Chart {
  std::string title;
  std::string caption;
  Axis x;
  Axis y;
  std::vector<Series> series;
};

/// Drops the points that its axes cannot place, then the series left empty.
Chart drawable(Chart chart);

/// An <svg> element, title and legend included, for a chart that has been through drawable().
std::string svg_element(const Chart& chart);

/// The same as a file of its own, with `footnotes` under it.
std::string svg_file(const Chart& chart, const std::vector<std::string>& footnotes);

}  // namespace tj::render
