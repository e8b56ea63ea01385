// stand_in_load SECONDS WATTS [BOARD]: a program that loads a board of the stand-in NVML.

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

int main(int argc, char** argv) {
  const char* path = std::getenv("STAND_IN_LOADS");
  if (argc < 3 || path == nullptr) return 2;
  using Seconds = std::chrono::duration<double>;
  const Seconds start = std::chrono::steady_clock::now().time_since_epoch();
  const Seconds length(std::stod(argv[1]));
  std::ofstream(path, std::ios::app)
      << std::string(argc > 3 ? argv[3] : "0") + ' ' + std::to_string(start.count()) + ' ' +
             std::to_string((start + length).count()) + ' ' + argv[2] + '\n';
  std::this_thread::sleep_for(length);
}
