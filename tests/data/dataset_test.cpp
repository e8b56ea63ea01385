#include <cmath>

#include "data_files.hpp"

namespace tj {
namespace {

using Datasets = DataFiles;
using Labels = std::vector<std::int32_t>;

std::string two_images() { return idx_file({2, 1, 3}, "abcdef"); }
std::string two_labels() { return idx_file({2}, "\x07\x03"); }

TEST_F(Datasets, AreFoundUnderTheUsualNames) {
  const std::vector<std::pair<std::string, std::string>> names{
      {"train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz"},
      {"train-images.idx3-ubyte", "train-labels.idx1-ubyte"},
      {"train-images-idx3-ubyte", "train-labels-idx1-ubyte.gz"},
      {"MNIST/raw/train-images-idx3-ubyte", "MNIST/raw/train-labels-idx1-ubyte"},
      {"raw/train-images-idx3-ubyte", "raw/train-labels-idx1-ubyte"},
      {"emnist-digits-train-images-idx3-ubyte", "emnist-digits-train-labels-idx1-ubyte"},
      {"X_train.npy", "y_train.npy"},
      {"train_images.NPY", "train_labels.npy"},
      {"images.npy", "labels.npy"},
      {"digits.npy", "digits_labels.npy"}};
  for (const auto& [images, labels] : names) {
    const auto file = save(images, two_images());
    save(labels, two_labels());
    for (const auto& path : {folder, file}) {
      const Dataset dataset = read_dataset(path);
      EXPECT_EQ(describe(dataset.images), "uint8[2, 3]") << images;
      EXPECT_EQ(dataset.labels, (Labels{7, 3})) << images;
    }
    std::filesystem::remove_all(folder);
  }
}

TEST_F(Datasets, SplitsStayApartAmongOtherFiles) {
  save("train-images-idx3-ubyte", two_images());
  save("train-images-idx3-ubyte.gz", two_images());
  save("train-images-idx3-ubyte.md5", "not data");
  save("._train-images-idx3-ubyte", "not data");
  save("train-images.idx3-ubyte/inner", "not data");
  save("t10k-images-idx3-ubyte", idx_file({1, 3}, "abc"));
  save("t10k-labels-idx1-ubyte", idx_file({1}, "\x05"));
  EXPECT_EQ(read_dataset(folder).examples(), 2);
  EXPECT_EQ(read_dataset(folder).labels, Labels{});
  EXPECT_EQ(read_dataset(folder, Split::test).labels, Labels{5});
}

TEST_F(Datasets, AMissingOrAmbiguousChoiceIsRefused) {
  save("x_test.npy", two_images());
  EXPECT_TRUE(refuses([&] { read_dataset(folder); }, {folder, "train-images-idx3-ubyte"}));
  save("a_x_train.npy", two_images());
  save("b_x_train.npy", two_images());
  EXPECT_TRUE(refuses([&] { read_dataset(folder); }, {"a_x_train.npy", "b_x_train.npy"}));
}

TEST_F(Datasets, LabelsAreWholeNumbersOneToAnImage) {
  const auto read_with = [&](const std::string& labels) {
    save("labels.npy", labels);
    return read_dataset(save("images.npy", two_images()));
  };
  EXPECT_EQ(read_with(npy_file("<f4", "(2, 1)", bytes_of({4.0F, 0.0F}))).labels, (Labels{4, 0}));
  for (const float label : {0.5F, -1.0F, NAN, 1e10F}) {
    EXPECT_TRUE(refuses(
        [&] {
          read_with(npy_file("<f4", "(2,)", bytes_of({1.0F, label})));
        },
        {"labels.npy", "example 1"}));
  }
  EXPECT_TRUE(refuses([&] { read_with(idx_file({3}, "abc")); }, {"labels.npy", "2 images"}));
}

TEST_F(Datasets, ImagesAreFiniteRows) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {two_labels(), "perhaps labels"},
      {idx_file({0, 28, 28}, ""), "no examples"},
      {npy_file("<f4", "(2, 1)", bytes_of({1.0F, INFINITY})), "inf in example 1"}};
  for (const auto& bad : cases) {
    EXPECT_TRUE(refuses([&] { read_dataset(save("x.npy", bad.first)); }, {"x.npy", bad.second}));
  }
}

TEST_F(Datasets, RealMnistIsRecognised) {
  if (!exists(real_mnist_folder())) GTEST_SKIP() << "needs a copy of MNIST";
  Dataset dataset = read_dataset(real_mnist_folder());
  EXPECT_EQ(describe(dataset.images), "uint8[60000, 784]");
  EXPECT_EQ(Labels(dataset.labels.begin(), dataset.labels.begin() + 5), (Labels{5, 0, 4, 1, 9}));
  EXPECT_TRUE(is_mnist(dataset));
  dataset.images.bytes.back() ^= std::byte{1};
  EXPECT_FALSE(is_mnist(dataset));
}

}  // namespace
}  // namespace tj
