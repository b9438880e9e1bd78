require "test/unit"

class CartTest < Test::Unit::TestCase
  def test_adds_up = assert_equal(4, 1 + 2)
  def test_checks_out = {}.fetch(:vat)
end
