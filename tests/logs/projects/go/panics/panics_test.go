package panics

import "testing"

func first(prices []int) int { return prices[0] }

func TestFirst(t *testing.T) {
	t.Run("empty", func(t *testing.T) { first(nil) })
}
