require "minitest/autorun"

if (style = ENV["REPORTER"])
  require "minitest/reporters"
  Minitest::Reporters.use! Minitest::Reporters.const_get("#{style}Reporter").new
end

class CartTest < Minitest::Test
  def test_is_empty_at_first = assert_empty([])
  def test_adds_up = assert_equal(4, 1 + 2)
  def test_checks_out = {}.fetch(:vat)
  def test_gives_discounts = skip("not yet")
end
