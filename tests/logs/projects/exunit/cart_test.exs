ExUnit.start(seed: 0)

defmodule Shop.CartTest do
  use ExUnit.Case

  test "is empty at first", do: assert([] == [])

  test "adds up" do
    assert 1 + 2 == 4
  end

  test "checks out" do
    Map.fetch!(Map.new(), :vat)
  end
end
