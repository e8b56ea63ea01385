#include <cmath>

#include "data/dataset_names.hpp"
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
      {"FashionMNIST/raw/train-images-idx3-ubyte", "FashionMNIST/raw/train-labels-idx1-ubyte"},
      {"train-images-idx3-ubyte/train-images.idx3-ubyte",
       "train-labels-idx1-ubyte/train-labels.idx1-ubyte"},
      {"train_imgs.npy", "train_labels.npy"},
      {"train_data.npy", "train_target.npy"},
      {"train.npy", "train_y.npy"},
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

TEST_F(Datasets, TwoOfTorchvisionsAreAmbiguousUnlessOneIsMnist) {
  save("KMNIST/raw/train-images-idx3-ubyte", two_images());
  save("FashionMNIST/raw/train-images-idx3-ubyte", two_images());
  EXPECT_TRUE(refuses([&] { read_dataset(folder); }, {"KMNIST", "FashionMNIST", "--data"}));
  save("MNIST/raw/train-images-idx3-ubyte", idx_file({1, 3}, "abc"));
  EXPECT_EQ(read_dataset(folder).examples(), 1);
}

std::string npy_images(int count) {
  return npy_file("|u1", fmt::format("({}, 1)", count), std::string(count, 'a'));
}
std::string npy_labels(const std::string& labels) {
  return npy_file("|u1", fmt::format("({},)", labels.size()), labels);
}

TEST_F(Datasets, AreFoundInsideAnArchive) {
  const auto path = save_zip("images.npz", {{"x_test.npy", npy_images(1)},
                                            {"y_test.npy", npy_labels("\5")},
                                            {"classes.npy", npy_file("|O", "(1,)", "pickled")},
                                            {"x_train.npy", npy_images(2)},
                                            {"y_train.npy", npy_labels("\7\3")}});
  for (const auto& named : {path, folder}) {
    EXPECT_EQ(read_dataset(named).labels, (Labels{7, 3}));
    EXPECT_EQ(read_dataset(named, Split::test).labels, Labels{5});
  }
  EXPECT_EQ(read_dataset(path.string() + ":x_test").labels, Labels{5});
  EXPECT_EQ(data::find_test_images(data::find_images(path, {Split::train}))
                .value_or(data::ArrayPath{})
                .member,
            "x_test");
}

TEST_F(Datasets, AnArchiveOfOneArrayGoesByItsFilesName) {
  const auto images = save_zip("k-train-imgs.npz", {{"arr_0.npy", npy_images(2)}});
  save_zip("k-train-labels.npz", {{"arr_0.npy", npy_labels("\7\3")}});
  save("unrelated.npz", "PK\3\4 and damaged");
  for (const auto& named : {images, folder}) EXPECT_EQ(read_dataset(named).labels, (Labels{7, 3}));
}

TEST_F(Datasets, ArraysWithoutTellingNamesAreNamedByTheUser) {
  const std::string path =
      save_zip("a.npz", {{"arr_0.npy", npy_images(2)}, {"arr_1.npy", npy_labels("\7\3")}});
  EXPECT_TRUE(
      refuses([&] { read_dataset(path); }, {"a.npz:arr_0", "a.npz:arr_1", "--data", "--labels"}));
  EXPECT_EQ(read_dataset(path + ":arr_0").labels, Labels{});
  EXPECT_EQ(read_dataset(path + ":arr_0", Split::train, path + ":arr_1").labels, (Labels{7, 3}));
  save("y.npy", "damaged");
  EXPECT_EQ(read_dataset(save("x.npy", two_images()), Split::train, "none").labels, Labels{});
}

TEST_F(Datasets, QmnistsClassIsItsFirstColumn) {
  std::string table(2 * 8 * 4, '\1');
  table.replace(0, 4, {0, 0, 0, 7}).replace(32, 4, {0, 0, 0, 3});
  save("qmnist-train-images-idx3-ubyte.gz", two_images());
  save("qmnist-train-labels-idx2-int.gz", idx_file({2, 8}, table, 0x0c));
  EXPECT_EQ(read_dataset(folder).labels, (Labels{7, 3}));
  const auto one_hot = save("one-hot.npy", npy_file("<i4", "(2, 8)", table));
  EXPECT_TRUE(refuses([&] { read_dataset(folder, Split::train, one_hot); }, {"argmax"}));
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
  if (real_mnist_folder().empty()) GTEST_SKIP() << "needs MNIST in TENSORJOULE_TEST_MNIST";
  Dataset dataset = read_dataset(real_mnist_folder());
  EXPECT_EQ(describe(dataset.images), "uint8[60000, 784]");
  EXPECT_EQ(Labels(dataset.labels.begin(), dataset.labels.begin() + 5), (Labels{5, 0, 4, 1, 9}));
  EXPECT_TRUE(is_mnist(dataset));
  dataset.images.bytes.back() ^= std::byte{1};
  EXPECT_FALSE(is_mnist(dataset));
}

}  // namespace
}  // namespace tj
