#include "data/download.hpp"

#include <cstdlib>

#include "data_files.hpp"

namespace tj {
namespace {

constexpr data::RemoteFile kAbc{"abc", 3,
                                "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"};

/// Every mirror here is a folder of this machine.
class Downloads : public DataFiles {
 protected:
  void TearDown() override {
    setenv("TENSORJOULE_OFFLINE", "1", 1);
    setenv("TENSORJOULE_CACHE", "/dev/null", 1);
    DataFiles::TearDown();
  }

  [[nodiscard]] std::filesystem::path cache() const { return folder / "a cache; $(of mine)"; }
  [[nodiscard]] std::string mirror() const { return "file://" + (folder / "mirror").string(); }

  MnistLookup look_up(const std::string& mirrors, const char* offline = "0") {
    setenv("TENSORJOULE_MNIST_MIRRORS", mirrors.c_str(), 1);
    setenv("TENSORJOULE_CACHE", cache().c_str(), 1);
    setenv("TENSORJOULE_OFFLINE", offline, 1);
    return cached_mnist(Split::test);
  }
};

TEST_F(Downloads, ArriveUnpackedAndAlone) {
  save("mirror/abc.gz", "abc");
  data::download(kAbc, mirror(), cache());
  EXPECT_EQ(read_file(cache() / "abc", 100), "abc");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(cache()), {}), 1);
}

TEST_F(Downloads, WrongContentLeavesNothingBehind) {
  const auto fetch = [&] { data::download(kAbc, mirror(), cache()); };
  EXPECT_TRUE(refuses(fetch, {"curl"}));
  save("mirror/abc.gz", "abd");
  EXPECT_TRUE(refuses(fetch, {"SHA-256"}));
  save("mirror/abc.gz", std::string(100'000, 'a'));
  EXPECT_TRUE(refuses(fetch, {"unpack to 3 bytes"}));
  EXPECT_TRUE(is_empty(cache()));
}

TEST_F(Downloads, BeingOfflineIsAnAnswer) {
  const MnistLookup forbidden = look_up(mirror(), "1");
  EXPECT_FALSE(forbidden.dataset);
  EXPECT_NE(forbidden.why_not.find("TENSORJOULE_OFFLINE"), std::string::npos);
  EXPECT_FALSE(exists(cache()));

  const MnistLookup unserved = look_up(mirror());
  EXPECT_FALSE(unserved.dataset);
  EXPECT_NE(unserved.why_not.find(mirror()), std::string::npos);
}

TEST_F(Downloads, MnistComesFromTheNextMirrorThenFromTheCache) {
  if (real_mnist_folder().empty()) GTEST_SKIP() << "needs MNIST in TENSORJOULE_TEST_MNIST";
  create_directory_symlink(absolute(real_mnist_folder()), folder / "mirror");
  const std::string mirrors = mirror() + "-gone, " + mirror();
  const MnistLookup first = look_up(mirrors);
  ASSERT_TRUE(first.dataset) << first.why_not;
  EXPECT_TRUE(is_mnist(*first.dataset));
  EXPECT_TRUE(look_up(mirrors, "1").dataset);

  write_file_atomically(cache() / "mnist" / "t10k-labels-idx1-ubyte",
                        idx_file({10'000}, std::string(10'000, 1)));
  EXPECT_FALSE(look_up(mirrors, "1").dataset);
  EXPECT_EQ(look_up(mirrors).dataset.value().labels, first.dataset->labels);
}

}  // namespace
}  // namespace tj
