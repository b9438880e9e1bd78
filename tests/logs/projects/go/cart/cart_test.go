package cart

import (
	"fmt"
	"testing"
	"time"
)

func TestPasses(t *testing.T) { t.Log("expected error: connection refused") }

func TestTotal(t *testing.T) {
	t.Log("opened the till")
	t.Errorf("Total() = 3, want 4\nitems: [tea]")
}

func TestDiscount(t *testing.T) {
	t.Run("members", func(t *testing.T) { t.Fatal("no discount given") })
	t.Run("guests", func(t *testing.T) { t.Log("nothing to give") })
}

func TestParallelFails(t *testing.T) {
	t.Parallel()
	t.Error("the queue is stuck")
	time.Sleep(40 * time.Millisecond)
}

func TestParallelPasses(t *testing.T) {
	t.Parallel()
	time.Sleep(20 * time.Millisecond)
	t.Log("the queue moves")
}

func Example() {
	fmt.Println("tea")
	// Output: coffee
}
