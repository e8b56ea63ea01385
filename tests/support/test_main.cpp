#include <gtest/gtest.h>

#include <cstdlib>

int main(int argc, char** argv) {
  // No test, nor a program that one starts, downloads anything or sees the user's cache.
  setenv("TENSORJOULE_OFFLINE", "1", 1);
  setenv("TENSORJOULE_CACHE", "/dev/null", 1);
  // Property tests repeat exactly, unless the caller chooses another seed.
  setenv("RC_PARAMS", "seed=1", 0);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
