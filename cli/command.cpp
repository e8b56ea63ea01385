#include "command.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <cstdint>
#include <map>
#include <type_traits>

#include "core/fail.hpp"
#include "tensorjoule/version.hpp"

namespace tj::cli {
namespace {

std::vector<std::string> after_dashes;

struct Definition {
  const char* summary;
  void (*define)(Command);
};

std::map<std::string, Definition>& definitions() {
  static std::map<std::string, Definition> by_name;
  return by_name;
}

/// The innermost command on the line, and the words that lead to it.
std::pair<const CLI::App*, std::string> chosen_command(const CLI::App& program) {
  const CLI::App* command = &program;
  std::string words = program.get_name();
  while (!command->get_subcommands().empty()) {
    command = command->get_subcommands().front();
    words += " " + command->get_name();
  }
  return {command, words};
}

[[noreturn]] void refuse_arguments(const CLI::App& program, const CLI::ParseError& error) {
  const auto [command, words] = chosen_command(program);
  const auto unknown = command->remaining();
  if (command->get_require_subcommand_min() > 0 && !unknown.empty()) {
    refuse("'{}' is not a command; see '{} --help'", unknown.front(), words);
  }
  refuse("{}; see '{} --help'", error.what(), words);
}

/// The parser would wrap a negative number around to fit an unsigned variable.
std::string complaint_if_negative(const std::string& text) {
  if (text.find('-') == std::string::npos) return {};
  return fmt::format("{:?} is not a whole number of 0 or more", text);
}

}  // namespace

Option& Option::required() {
  option_->required();
  return *this;
}

Option& Option::value_name(const std::string& name) {
  option_->type_name(name);
  return *this;
}

Option& Option::comma_list() {
  option_->delimiter(',')->allow_extra_args(false)->type_name("LIST");
  return *this;
}

Option& Option::arity(int count) {
  option_->type_size(count)->allow_extra_args(false);
  return *this;
}

Option& Option::show_default() {
  option_->capture_default_str();
  return *this;
}

Option& Option::excludes(const Option& other) {
  option_->excludes(other.option_);
  return *this;
}

bool Option::given() const { return option_->count() > 0; }

template <class T>
Option Command::option(const std::string& name, T& value, const std::string& help) {
  CLI::Option* const option = app_->add_option(name, value, help);
  if constexpr (std::is_unsigned_v<T>) option->check(complaint_if_negative);
  return Option(option);
}

template Option Command::option(const std::string&, std::string&, const std::string&);
template Option Command::option(const std::string&, std::vector<std::string>&, const std::string&);
template Option Command::option(const std::string&, int&, const std::string&);
template Option Command::option(const std::string&, std::int64_t&, const std::string&);
template Option Command::option(const std::string&, std::uint64_t&, const std::string&);
template Option Command::option(const std::string&, double&, const std::string&);

Option Command::flag(const std::string& name, bool& value, const std::string& help) {
  return Option(app_->add_flag(name, value, help));
}

Command Command::subcommand(const std::string& name, const std::string& summary) {
  app_->require_subcommand(1);
  return Command(app_->add_subcommand(name, summary)->footer(""));
}

void Command::example(const std::string& line) {
  const std::string footer = app_->get_footer();
  app_->footer(fmt::format("{}\n  {}", footer.empty() ? "Examples:" : footer, line));
}

void Command::on_run(std::function<int()> action) {
  app_->callback([action = std::move(action)] {
    if (const int status = action(); status != 0) throw CLI::RuntimeError(status);
  });
}

Registration::Registration(const char* name, const char* summary,
                           void (*define)(Command)) noexcept {
  definitions().emplace(name, Definition{summary, define});
}

const std::vector<std::string>& words_after_dashes() { return after_dashes; }

int dispatch(int argc, char** argv) {
  char** const dashes = std::find(argv, argv + argc, std::string_view("--"));
  if (dashes != argv + argc) after_dashes.assign(dashes + 1, argv + argc);
  CLI::App program("What GPU work costs in time and joules", "tensorjoule");
  program.set_version_flag("--version", fmt::format("tensorjoule {} ({})", version(), commit()));
  for (const auto& [name, definition] : definitions()) {
    definition.define(Command(&program).subcommand(name, definition.summary));
  }
  try {
    program.parse(argc, argv);
    return 0;
  } catch (const CLI::RuntimeError& outcome) {
    return outcome.get_exit_code();
  } catch (const CLI::Success& help_or_version) {
    return program.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    if (argc > 1) refuse_arguments(program, error);
    std::cerr << program.help();
    return static_cast<int>(ErrorKind::bad_input);
  }
}

}  // namespace tj::cli
