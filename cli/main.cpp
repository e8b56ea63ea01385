#include <CLI/CLI.hpp>

int main(int argc, char** argv) {
  CLI::App app("What GPU work costs in time and joules", "tensorjoule");
  app.require_subcommand(1);
  CLI11_PARSE(app, argc, argv);
}
