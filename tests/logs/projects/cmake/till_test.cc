#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>

TEST_CASE("The till opens") { CHECK(true); }

TEST_CASE("The till gives change") {
  int coins = 3;
  SECTION("in coins") {
    CHECK(coins == 4);
    CHECK(coins > 9);
  }
}

TEST_CASE("The till takes cards") { throw std::runtime_error("card declined"); }
