#include <gmock/gmock.h>

#include <cstdlib>
#include <stdexcept>
#include <vector>

TEST(Cart, Passes) {}

TEST(Cart, AddsUp) {
  int total = 3;
  EXPECT_EQ(total, 4) << "items in the cart";
  EXPECT_GT(total, 9);
}

TEST(Cart, Pays) { throw std::runtime_error("card declined"); }

class Till : public testing::TestWithParam<int> {};

TEST_P(Till, IsEmpty) { EXPECT_TRUE(std::vector<int>(GetParam()).empty()); }

INSTANTIATE_TEST_SUITE_P(Coins, Till, testing::Values(0, 2));

TEST(Crash, Aborts) {
  std::fputs("the queue is closed\n", stderr);
  std::abort();
}
